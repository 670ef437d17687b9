#include "cuda/scan.h"

#include "binary/pointer.h"
#include "cuda/clang_objects.h"
#include "cuda/cuda.h"
#include "cuda/identity.h"
#include "cuda/module.h"
#include "cuda/record.h"
#include "cuda/symbols.h"
#include "runtime/registration.h"

#include <stdlib.h>

/* nvlink names a .fatbin, .cubin or .ptx input by its path, or by that of nvcc's object for it. */
static bool is_device_file_id(const char *id)
{
	return !cuda_is_source_id(id) && (strstr(id, "_tmpxft_") || str_ends(id, "_fatbin") ||
	                                  str_ends(id, "_cubin") || str_ends(id, "_ptx"));
}

/* `ld -r` and the final link both put fat binaries end to end. */
static const char *read_fatbins(const struct backend *self, const struct elf *elf, const char *name,
                                struct images *out)
{
	for (size_t i = 0; (i = elf_next_unusual(elf, i));) {
		struct elf_section section = elf_section(elf, i);
		struct span rest = str_equal(section.name, name) ? section.data : span_of(NULL, 0);
		struct fatbin fatbin;

		for (; (rest = fatbin_skip_padding(rest)).size;
		     rest = span_after(rest, fatbin.bytes.size)) {
			const char *fault = fatbin_parse(rest, &fatbin);

			if (fault)
				return fault;
			vec_push(out, (struct image){ .backend = self,
			                              .bytes = fatbin.bytes,
			                              .codes = cuda_codes_of(&fatbin) });
		}
	}
	return NULL;
}

static const char *read_ids(const struct elf *elf, struct args *own, struct args *linked)
{
	struct elf_section section = { 0 };

	elf_find(elf, CUDA_ID_SECTION, &section);
	for (struct span rest = section.data; (rest = fatbin_skip_padding(rest)).size;) {
		const char *id = span_string(rest, 0);

		if (!id)
			return "a module's id is cut short";
		if (str_after(id, CUDA_LINKED))
			args_add(linked, str_after(id, CUDA_LINKED));
		else if (!str_equal(id, "__NV_MODULE_ID")) /* whole-program code has no id */
			args_add(own, id);
		rest = span_after(rest, strlen(id) + 1);
	}
	return NULL;
}

/*
 * A module is one with other files' copies if its call to register goes through a dynamic
 * relocation. -Bsymbolic-functions takes that away but leaves one copy of each host variable, so
 * with an identity, which needs no relocation, it is enough that the entry is exported.
 */
static void find_interposable(struct object *library)
{
	struct map open = object_preemptible(library, CUDA_ENTRY);

	identity_read(library);
	if (library->identity && !object_is_symbolic(library))
		vec_each (symbol, &object_symbols(library)->list)
			if (symbol.defined && str_after(symbol.name, CUDA_ENTRY))
				map_add(&open, symbol.name, library);
	vec_each (module, &library->modules)
		module->interposable = module->bytes.size &&
		                       map_get(&open, str_format(CUDA_ENTRY "%s", module->id));
}

/* Whether the object's other modules define all that this one does. */
static bool is_redundant(const struct object *object, const struct module *prelinked)
{
	struct device_symbols merged = { 0 }, others = { 0 };
	struct map defined = { 0 };

	vec_each (module, &object->modules)
		if (module->codes.len)
			cuda_read_symbols(module, module->codes.items[0],
			                  module == prelinked ? &merged : &others);
	vec_each (name, &others.strong)
		map_add(&defined, name, name);
	vec_each (name, &merged.strong)
		if (!map_get(&defined, name))
			return false;
	return true;
}

/*
 * `nvcc -r` adds a module that merges the others, for its own archs alone. All of them register,
 * but only one set can be linked: the originals, unless the merged one also has archive members.
 */
static void hide_prelinked(struct object *object)
{
	if (object->modules.len < 2 ||
	    !object_has_symbol(object, "__nv__fatDeviceText_dummy", true))
		return;
	vec_each (prelinked, &object->modules) {
		if (cuda_is_source_id(prelinked->id))
			continue;

		bool redundant = is_redundant(object, prelinked);

		vec_each (module, &object->modules)
			if (redundant ? module == prelinked : cuda_is_source_id(module->id))
				module->codes.len = 0;
	}
}

/* Linkers keep input order in both sections, so the ids and the fat binaries pair up. */
static const char *read_modules(const struct backend *self, struct object *object,
                                const struct args *ids)
{
	struct images fatbins = { 0 };
	const char *fault = read_fatbins(self, &object->elf, CUDA_MODULE_SECTION, &fatbins);

	if (fault)
		return fault;
	if (fatbins.len && fatbins.len != ids->len && !object_is_shared(object))
		return str_format("it has %zu CUDA modules but %zu module ids", fatbins.len,
		                  ids->len);

	for (size_t i = 0; i < ids->len; i++) {
		struct module *module = NEW(struct module);

		*module = (struct module){ .backend = self,
			                   .object = object,
			                   .id = ids->items[i],
			                   .anchor = str_format(CUDA_ANCHOR "%s", ids->items[i]),
			                   .is_runtime = cuda_is_runtime_id(ids->items[i]) };
		if (fatbins.len == ids->len && fatbins.items[i].codes.len) {
			module->bytes = fatbins.items[i].bytes;
			module->codes = fatbins.items[i].codes;
		}
		vec_push(&object->modules, module);
	}
	hide_prelinked(object);
	if (object_is_shared(object) && ids->len)
		find_interposable(object);
	return NULL;
}

static int compare_start(const void *start, const void *image)
{
	uintptr_t x = (uintptr_t)start, y = (uintptr_t)((const struct image *)image)->bytes.data;

	return (x > y) - (x < y);
}

static int by_start(const void *a, const void *b)
{
	return compare_start(((const struct image *)a)->bytes.data, b);
}

/* A linked image differs from a whole-program one only in its wrapper's version. Gives those. */
static struct images take_linked_images(struct object *object, struct images *images)
{
	struct elf_section wrappers = { 0 };
	struct fatbin_wrapper wrapper;
	struct images linked = { 0 };
	bool *taken = arena_alloc(images->len + 1);

	if (images->len)
		qsort(images->items, images->len, sizeof(struct image), by_start);
	elf_find(&object->elf, CUDA_WRAPPER_SECTION, &wrappers);
	for (uint64_t at = 0; span_read(wrappers.data, at, &wrapper, sizeof(wrapper)); at += 8) {
		if (wrapper.magic != FATBIN_WRAPPER_MAGIC || wrapper.version != 2)
			continue;

		const unsigned char *start = elf_pointee(
			&object->elf, &wrappers, at + offsetof(struct fatbin_wrapper, fatbin));

		vec_push(&linked, (struct image){ 0 });

		const struct image *image = start && images->len
		                                    ? bsearch(start, images->items, images->len,
		                                              sizeof(*image), compare_start)
		                                    : NULL;

		if (image) {
			linked.items[linked.len - 1] = *image;
			taken[image - images->items] = true;
		}
	}
	vec_each (image, images)
		if (!taken[image_at])
			vec_push(&object->images, image);
	return linked;
}

static struct earlier_link *add_link(const struct backend *self, struct object *object)
{
	struct earlier_link *earlier = NEW(struct earlier_link);

	*earlier = (struct earlier_link){ .backend = self, .object = object, .image_count = 1 };
	vec_push(&object->links, earlier);
	return earlier;
}

/* Adds a link for each of our records, and maps the ids that they cover to them. */
static const char *read_records(const struct backend *self, struct object *object,
                                struct map *covered)
{
	struct elf_section records = { 0 };

	elf_find(&object->elf, RECORD_SECTION, &records);
	for (struct span rest = records.data; (rest = fatbin_skip_padding(rest)).size;) {
		const char *text = span_string(rest, 0);

		if (!text)
			return "its device link's record is cut short";
		rest = span_after(rest, strlen(text) + 1);

		struct earlier_link *earlier = add_link(self, object);

		object->links.len -= !record_read(text, earlier);
		vec_each (id, &earlier->ids)
			map_add(covered, id, earlier);
	}
	return NULL;
}

/* An image whose code has been split off is empty here, and pack/describe.h may supply it. */
static void deal_images(const struct backend *self, struct object *object,
                        const struct images *images)
{
	size_t link = 0, dealt = 0;

	vec_each (image, images) {
		struct earlier_link *earlier = link < object->links.len ? object->links.items[link]
		                                                        : add_link(self, object);

		if (image.bytes.size)
			earlier_link_add_image(earlier, image);
		if (++dealt >= earlier->image_count) {
			link++;
			dealt = 0;
		}
	}
}

/* Where a file has several of the toolkit's links, nothing tells whose ids are whose. One gets all.
 */
static const char *read_links(const struct backend *self, struct object *object,
                              const struct args *ids, const struct images *images)
{
	struct earlier_link *native = NULL;
	struct map recorded = { 0 }, own = { 0 };
	const char *fault = read_records(self, object, &recorded);
	bool uses_runtime = false;

	vec_each (module, &object->modules)
		map_add(&own, module->id, module);
	vec_each (id, ids) {
		uses_runtime |= cuda_is_runtime_id(id);
		if (cuda_is_runtime_id(id) || map_get(&recorded, id))
			continue;
		if (!native)
			native = add_link(self, object);
		if (is_device_file_id(id) && !map_get(&own, id))
			native->has_foreign_code = true;
		else
			args_add(&native->ids, id);
	}
	if (uses_runtime && !object->links.len)
		add_link(self, object);
	deal_images(self, object, images);
	if (uses_runtime)
		object->links.items[0]->uses_runtime = true;
	return fault;
}

static bool has_more_than_links(const struct object *object)
{
	if (object->modules.len || object->images.len || object_is_shared(object))
		return true;
	vec_each (symbol, &object_symbols(object)->list)
		if (symbol.defined && !symbol.weak && !str_after(symbol.name, CUDA_ENTRY) &&
		    !str_after(symbol.name, "__odr_asan"))
			return true;
	return false;
}

const char *cuda_scan(const struct backend *self, struct object *object, enum scan_depth depth)
{
	const struct elf *elf = &object->elf;
	struct args ids = { 0 }, linked_ids = { 0 };
	struct images images = { 0 };
	const char *fault = clang_object_convert(object);

	if (fault || object->format != OBJECT_ELF ||
	    !(elf_mentions(elf, "nv_") || elf_mentions(elf, RECORD_SECTION)))
		return fault;
	if ((fault = read_ids(elf, &ids, &linked_ids)) ||
	    (fault = read_modules(self, object, &ids)))
		return fault;
	if (depth >= SCAN_IMAGES) {
		fault = read_fatbins(self, elf, CUDA_IMAGE_SECTION, &images);
		if (fault && !object->file->vendor)
			return fault;
		images = take_linked_images(object, &images);
	}
	fault = read_links(self, object, &linked_ids, &images);
	object->is_only_link = object->links.len && !has_more_than_links(object);
	return fault;
}
