/* All that shrinking knows of CUDA's GPUs and fat binaries. */
#include "pack/shrink.h"
#include "base/diag.h"
#include "cuda/arch.h"
#include "cuda/cuda.h"
#include "cuda/earlier_image.h"
#include "cuda/module.h"
#include "cuda/symbols.h"
#include "pack/model.h"

/* Every driver loads LZ4. The one that came with CUDA 12.4 was the first to load zstd. */
#define FIRST_DRIVER_WITH_ZSTD 550
#define FIRST_TOOLKIT_TO_NEED_SUCH_A_DRIVER 130
#define FIRST_TOOLKIT_TO_LINK_ZSTD 128

/* A Tegra GPU runs only machine code that is made for it, and no other GPU runs that. */
static bool is_tegra(unsigned number)
{
	return number == 53 || number == 62 || number == 72 || number == 87 || number == 101;
}

static unsigned serves(const struct code *code, const char *gpu)
{
	unsigned have = cuda_arch_number(code->arch), want = cuda_arch_number(gpu);

	if (code->kind == CODE_LTO ||
	    (code->kind == CODE_MACHINE && have != want && (is_tegra(have) || is_tegra(want))))
		return 0;

	/* The last bit is for the suffix, and sm_90 and sm_90a are one GPU. */
	return cuda_fit(code, gpu) / 2;
}

static const char *read_fatbin(struct span bytes, struct fat *out)
{
	struct fatbin fatbin;
	const char *fault = fatbin_parse(bytes, &fatbin);

	if (fault)
		return fault;
	out->bytes = fatbin.bytes;
	out->codes = cuda_codes_of(&fatbin);

	/* An entry of another kind may describe its neighbours. */
	out->unknown = out->codes.len < fatbin.entries.len;
	return NULL;
}

static const char *a_kernel(const struct fat *fat)
{
	struct device_symbols symbols = { 0 };

	vec_each (code, &fat->codes)
		if (!symbols.kernels.len && (code->kind != CODE_LTO || fat->module))
			cuda_read_symbols(fat->module, code, &symbols);
	return symbols.kernels.len ? symbols.kernels.items[0] : NULL;
}

static const char *pack_entry(const struct packet *packet, struct workspace *workspace,
                              struct pieces *out)
{
	struct fatbin_entry entry = { .bytes = packet->bytes };
	struct fatbin_entry_header *header = &entry.header;
	struct span plain;

	span_read(packet->bytes, 0, header, sizeof(*header));
	entry.payload = span_after(packet->bytes, header->header_size);

	const char *fault = fatbin_entry_code(&entry, &workspace->unpacked, &plain);

	if (fault)
		return str_format("for %s, %s", fatbin_entry_arch(&entry), fault);

	struct span packed =
		compress_code(packet->codec, packet->effort, plain, &workspace->packed);

	if (packed.size && packed.size <= UINT32_MAX)
		fatbin_add_repacked(out, &entry, packet->codec, packed, plain.size);
	return NULL;
}

/* IR is opaque, and so is an entry that is encrypted or packed in some other way. */
static bool can_pack(const struct fatbin_entry_header *header)
{
	return header->kind != FATBIN_LTO && !header->key &&
	       (!header->packed_size || (header->flags & (FATBIN_LZ4 | FATBIN_ZSTD)));
}

/* Unless the user says, the output needs whichever driver its newest code needs. */
static bool driver_loads_zstd(const struct fats *fats)
{
	if (settings.min_driver)
		return settings.min_driver >= FIRST_DRIVER_WITH_ZSTD;
	vec_each (fat, fats)
		if (cuda_origin(&fat->codes).version >= FIRST_TOOLKIT_TO_NEED_SUCH_A_DRIVER)
			return true;
	return false;
}

/* The toolkit that compiled a shared library's module may have to link it again. */
static bool linker_loads_zstd(const struct device_side *side, const struct fat *fat)
{
	return !side || !side->link->inputs.shared || fat->role != SPLIT_MODULE ||
	       cuda_origin(&fat->codes).version >= FIRST_TOOLKIT_TO_LINK_ZSTD;
}

static void add_packets(struct fat *fat, enum codec codec)
{
	bool forbids_zstd = settings.min_driver && settings.min_driver < FIRST_DRIVER_WITH_ZSTD;

	vec_each (code, &fat->codes) {
		const struct fatbin_entry_header *header =
			&((const struct fatbin_entry *)code->detail)->header;
		bool is_zstd = header->flags & FATBIN_ZSTD;
		struct packet packet = { .bytes = code->bytes,
			                 .unpacked_size = code->unpacked_size,
			                 .pack = codec && can_pack(header) ? pack_entry : NULL,
			                 .codec = is_zstd && !forbids_zstd ? CODEC_ZSTD : codec,
			                 .too_new = is_zstd && forbids_zstd };

		vec_push(&fat->packets, arena_copy(&packet, sizeof(packet)));
	}
}

static void divide(const struct device_side *side, const struct fats *fats, bool compresses)
{
	bool zstd = compresses && driver_loads_zstd(fats);

	if (compresses)
		explain("CUDA code is compressed with %s",
		        zstd ? "zstd, which needs driver 550"
		             : "LZ4; with a min-driver of 550 it would be smaller");
	vec_each (fat, fats)
		add_packets(fat, !compresses                            ? CODEC_NONE
		                 : zstd && linker_loads_zstd(side, fat) ? CODEC_ZSTD
		                                                        : CODEC_LZ4);
}

const struct shrinking cuda_shrinking = {
	.gpu_named = cuda_arch_named,
	.serves = serves,
	.read = read_fatbin,
	.a_kernel = a_kernel,
	.divide = divide,
};
