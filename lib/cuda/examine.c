/* All that `inspect` and `verify` know of CUDA's fat binaries. */
#include "binary/cubin.h"
#include "cuda/cuda.h"
#include "cuda/together.h"
#include "examine/inventory.h"

#include <ctype.h>

#define STO_CUDA_ENTRY 0x10

/* A kernel owns its code's section, and those that point to it: parameters, attributes and more. */
static const char *list_cubin(struct span bytes, struct fat_code *code)
{
	struct elf elf;
	const char *fault = elf_parse(bytes, &elf);

	if (fault)
		return fault;

	struct elf_symbols table = elf_symbols(&elf, SHT_SYMTAB);
	uint64_t *owned = arena_array(elf.section_count, sizeof(*owned));
	unsigned version = cubin_origin(&elf).version;

	for (size_t i = 1; i < elf.section_count; i++) {
		struct elf_section section = elf_section(&elf, i);
		bool points = !(section.header.sh_flags & SHF_EXECINSTR) &&
		              section.header.sh_type != SHT_SYMTAB &&
		              section.header.sh_info < elf.section_count;

		owned[points ? section.header.sh_info : i] += section.data.size;
	}
	for (size_t i = 1; i < table.count; i++) {
		struct elf_symbol symbol = elf_symbol(&table, i);

		if (symbol.type == STT_FUNC && (symbol.other & STO_CUDA_ENTRY) && symbol.section &&
		    symbol.section < elf.section_count)
			vec_push(
				&code->kernels,
				(struct kernel){ .name = str_copy(symbol.name, strlen(symbol.name)),
			                         .bytes = owned[symbol.section],
			                         .is_shared = symbol.binding == STB_WEAK });
	}
	code->relocatable = elf.header.e_type == ET_REL;
	if (version)
		code->toolkit = str_format("CUDA %u.%u", version / 10, version % 10);
	return NULL;
}

/* A definition is `.entry NAME(...) {`, and is taken to last until the next function. */
static void list_ptx(struct span text, struct fat_code *code)
{
	static const char entry[] = ".entry ", weak[] = ".weak .entry ";

	for (size_t at = span_skip_past(text, 0, entry), next; at < text.size; at = next) {
		next = span_skip_past(text, at, entry);

		struct span rest = span_of(text.data + at, next - at);
		struct span before = span_after(text, at - smaller(at, strlen(weak)));
		size_t size = 0, body = span_skip_past(rest, 0, "{");

		while (size < rest.size && (isalnum(rest.data[size]) || rest.data[size] == '_' ||
		                            rest.data[size] == '$'))
			size++;
		if (size && body < rest.size && !memchr(rest.data, ';', body))
			vec_push(&code->kernels,
			         (struct kernel){ .name = str_copy(rest.data, size),
			                          .bytes = span_skip_past(rest, body, ".func "),
			                          .is_shared = span_starts(before, weak) });
	}
}

static const char *list_entry(const struct fatbin_entry *entry, struct scratch *scratch,
                              struct fat_codes *out)
{
	unsigned kind = entry->header.kind;
	struct fat_code code = {
		.arch = fatbin_entry_arch(entry),
		.kind = kind == FATBIN_CUBIN ? CODE_MACHINE
		        : kind == FATBIN_PTX ? CODE_PTX
		                             : CODE_LTO,
		.size = entry->bytes.size,
		.unpacked_size = entry->bytes.size,
		.relocatable =
			kind == FATBIN_LTO || strstr(fatbin_entry_options(entry), "--compile-only"),
		.opaque = kind == FATBIN_LTO || entry->header.key, /* which obfuscates it */
	};
	struct span bytes = entry->bytes;

	if (kind != FATBIN_CUBIN && kind != FATBIN_PTX && kind != FATBIN_LTO)
		return NULL;

	const char *fault = code.opaque ? NULL : fatbin_entry_code(entry, scratch, &bytes);

	if (!fault && !code.opaque && kind == FATBIN_CUBIN)
		fault = list_cubin(bytes, &code);
	if (!fault && !code.opaque && kind == FATBIN_PTX)
		list_ptx(bytes, &code);
	if (fault)
		return str_format("for %s, %s", code.arch, fault);
	if (entry->header.packed_size)
		code.unpacked_size = bytes.size;
	vec_push(out, code);
	return NULL;
}

static const char *list(struct span bytes, struct scratch *scratch, struct fat_codes *out)
{
	struct fatbin fatbin;
	const char *fault = fatbin_parse(bytes, &fatbin);

	for (size_t i = 0; !fault && i < fatbin.entries.len; i++)
		fault = list_entry(&fatbin.entries.items[i], scratch, out);
	return fault;
}

/* A slice is a run of entries, and the last claims to reach the next slice. */
static const char *list_slice(struct span bytes, const char *arch, struct scratch *scratch,
                              struct fat_codes *out)
{
	struct fatbin_entry entry;
	const char *fault = NULL;

	for (; !fault && bytes.size; bytes = span_after(bytes, entry.bytes.size)) {
		if (!span_read(bytes, 0, &entry.header, sizeof(entry.header)) ||
		    entry.header.header_size < sizeof(entry.header))
			return str_format("for %s, an entry's header is damaged", arch);
		entry.payload = span_after(bytes, entry.header.header_size);
		entry.payload.size = smaller(entry.payload.size, entry.header.payload_size);
		if (!entry.payload.size || entry.header.packed_size > entry.payload.size)
			return str_format("for %s, an entry is cut short", arch);
		entry.bytes = span_of(bytes.data, entry.header.header_size + entry.payload.size);
		fault = list_entry(&entry, scratch, out);
	}
	return fault;
}

static struct args used_kernels(const struct object *object)
{
	struct args patterns = { 0 };

	for (size_t i = 1; i < object->elf.section_count; i++) {
		struct elf_section section = elf_section(&object->elf, i);
		struct span rest =
			str_after(section.name, ".nvHRK") ? section.data : span_of(NULL, 0);

		for (const char *pattern; (pattern = span_string(rest, 0));
		     rest = span_after(rest, strlen(pattern) + 1))
			if (*pattern)
				args_add(&patterns, pattern);
	}
	return patterns;
}

const struct examining cuda_examining = {
	.list = list,
	.list_slice = list_slice,
	.link_symbol = CUDA_ENTRY,
	.driver_links = true,
	.used_kernels = used_kernels,
	.check_loaded = together_check,
	.check_plug_ins = together_check_plug_ins,
};
