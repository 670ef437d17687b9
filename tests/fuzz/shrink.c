/* Fat binaries and bundles as shrinking reads them. What it writes must read back the same. */
#include "fuzz.h"

#include "../../wrapper/backends.h"
#include "binary/fatbin.h"
#include "pack/model.h"
#include "pack/shrink.h"

#define LARGEST ((uint64_t)16 << 20)

static bool unpack_alike(const struct code *one, const struct code *other)
{
	struct scratch scratches[2] = { 0 };
	struct span a, b;
	bool alike = !fatbin_entry_code(one->detail, &scratches[0], &a) &&
	             !fatbin_entry_code(other->detail, &scratches[1], &b) && a.size == b.size &&
	             (!a.size || !memcmp(a.data, b.data, a.size));

	scratch_free(&scratches[0]);
	scratch_free(&scratches[1]);
	return alike;
}

static void repack(const struct fat *fat, struct packet *packet, struct workspace *workspace)
{
	struct fat again = { .backend = fat->backend, .format = fat->format };
	struct pieces result = { 0 }, whole = { 0 };

	if (!packet->pack || packet->unpacked_size > LARGEST ||
	    packet->pack(packet, workspace, &result) || !result.size || result.size > LARGEST)
		return;
	if (fat->format->chained)
		fat->format->add_header(&whole, result.size);
	pieces_append(&whole, &result);
	require(!fat->backend->shrinking->read(flatten(&whole), &again));
	require(again.bytes.size == whole.size);
	if (!fat->format->chained)
		return;
	vec_each (code, &fat->codes)
		if (code->bytes.data == packet->bytes.data)
			require(unpack_alike(code, again.codes.items[0]));
}

static void fuzz(struct span input)
{
	struct workspace workspace = { 0 };

	settings = (struct settings){ .min_driver = input.size % 2 ? 525 : 550 };
	args_add(&settings.keep_archs, "sm_90", "gfx90a:xnack-");
	each_backend (backend, backends) {
		struct fat fat = { .backend = backend, .format = backend->fat_format };
		struct args gpus = shrink_kept_gpus(backend);
		struct fats fats = { 0 };

		if (!backend->shrinking || backend->shrinking->read(input, &fat) || fat.unknown)
			continue;
		backend->shrinking->a_kernel(&fat);
		fat.pruned = !shrink_serves(backend, &fat.codes, gpus.items[0]);
		vec_push(&fats, &fat);
		backend->shrinking->divide(NULL, &fats, true);
		vec_each (packet, &fat.packets)
			repack(&fat, packet, &workspace);
	}
	scratch_free(&workspace.unpacked);
	scratch_free(&workspace.packed);
}
