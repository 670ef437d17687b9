#include "binary/fatbin.h"

#include "binary/elf.h"

#include <stdlib.h>

#define ENTRY_VERSION 0x101

const char *fatbin_parse(struct span bytes, struct fatbin *out)
{
	struct fatbin_header header;
	struct span rest;

	*out = (struct fatbin){ 0 };
	if (!span_read(bytes, 0, &header, sizeof(header)) || header.magic != FATBIN_MAGIC ||
	    header.header_size < sizeof(header))
		return "a fat binary's header is damaged";
	if (!span_slice(bytes, header.header_size, header.size, &rest))
		return "a fat binary is cut short";
	out->bytes = span_of(bytes.data, header.header_size + header.size);

	while (rest.size) {
		struct fatbin_entry entry;
		const struct fatbin_entry_header *head = &entry.header;

		if (!span_read(rest, 0, &entry.header, sizeof(*head)) ||
		    head->header_size < sizeof(*head))
			return "a fat binary entry's header is damaged";
		if (!span_slice(rest, head->header_size, head->payload_size, &entry.payload) ||
		    head->packed_size > head->payload_size)
			return "a fat binary entry is cut short";
		if (!head->payload_size)
			return "a fat binary entry is empty";
		entry.bytes = span_of(rest.data, head->header_size + head->payload_size);
		vec_push(&out->entries, entry);
		rest = span_after(rest, entry.bytes.size);
	}
	return NULL;
}

struct span fatbin_skip_padding(struct span bytes)
{
	size_t at = 0;

	while (at < bytes.size && !bytes.data[at])
		at++;
	return span_after(bytes, at);
}

const char *fatbin_entry_arch(const struct fatbin_entry *entry)
{
	uint64_t flags = entry->header.flags;
	const char *suffix = flags & FATBIN_SUFFIX_A ? "a" : flags & FATBIN_SUFFIX_F ? "f" : "";

	return str_format("sm_%u%s", entry->header.arch, suffix);
}

const char *fatbin_entry_options(const struct fatbin_entry *entry)
{
	uint32_t place[2]; /* offset and size */
	struct span text;

	if (!entry->header.options_offset ||
	    !span_read(entry->bytes, entry->header.options_offset, place, sizeof(place)) ||
	    !span_slice(entry->bytes, place[0], place[1], &text))
		return "";
	return str_copy(text.data, text.size);
}

const char *fatbin_entry_name(const struct fatbin_entry *entry)
{
	struct span name;

	if (!span_slice(entry->bytes, entry->header.name_offset, entry->header.name_size, &name))
		return "";
	return str_copy(name.data, name.size);
}

const char *fatbin_entry_code(const struct fatbin_entry *entry, struct scratch *scratch,
                              struct span *out)
{
	const struct fatbin_entry_header *header = &entry->header;

	if (!(header->flags & (FATBIN_ZSTD | FATBIN_LZ4))) {
		*out = entry->payload;
		return NULL;
	}
	return unpack(header->flags & FATBIN_ZSTD ? PACKING_ZSTD : PACKING_LZ4_BLOCK,
	              span_of(entry->payload.data, header->packed_size), header->unpacked_size,
	              scratch, out);
}

static bool has_portable_code(const struct elf *cubin)
{
	for (size_t i = 1; i < cubin->section_count; i++)
		if (str_after(elf_section(cubin, i).name, ".nv.merc."))
			return true;
	return false;
}

/* For a payload that is not compressed. */
static struct fatbin_entry_header header_for(enum fatbin_kind kind, const char *arch)
{
	char *suffix;
	struct fatbin_entry_header header = {
		.kind = kind,
		.version = ENTRY_VERSION,
		.arch = (uint32_t)strtoul(arch + strcspn(arch, "0123456789"), &suffix, 10),
		.flags = FATBIN_64_BIT | FATBIN_LINUX,
	};

	header.flags |= *suffix == 'a' ? FATBIN_SUFFIX_A : *suffix == 'f' ? FATBIN_SUFFIX_F : 0;
	return header;
}

/* `padding` is the least number of zeros after the payload. */
static void add_entry(struct pieces *entries, struct fatbin_entry_header header,
                      struct buf *options, struct span payload, size_t padding)
{
	buf_pad(options, 8);
	header.options_offset = options->len ? sizeof(header) : 0;
	header.header_size = (uint32_t)(sizeof(header) + options->len);
	header.payload_size = align_up(payload.size + padding, 8);
	pieces_copy(entries, &header, sizeof(header));
	pieces_add(entries, buf_span(options));
	pieces_add(entries, payload);
	pieces_zeros(entries, header.payload_size - payload.size);
}

static const char *add_cubin(struct pieces *entries, struct span cubin, struct span packed,
                             const char *arch, bool debug)
{
	struct fatbin_entry_header header = header_for(FATBIN_CUBIN, arch);
	struct elf_section compat = { 0 };
	struct buf options = { 0 };
	struct elf elf;
	const char *fault = elf_parse(cubin, &elf);

	if (fault)
		return fault;
	header.packed_size = (uint32_t)packed.size;
	header.unpacked_size = packed.size ? cubin.size : 0;
	header.code_major = 1;
	header.code_minor = elf.header.e_ident[EI_ABIVERSION];
	header.flags |= (debug ? FATBIN_DEBUG : 0) | (packed.size ? FATBIN_ZSTD : 0);
	header.flags |= has_portable_code(&elf) ? FATBIN_PORTABLE : 0;

	/* From sm_100 on, the driver chooses an entry by a copy of the cubin's requirements. */
	if (header.arch >= 100 && elf_find(&elf, ".nv.compat", &compat)) {
		uint32_t place[] = { sizeof(header) + 8, (uint32_t)compat.data.size };

		buf_add(&options, place, sizeof(place));
		buf_add(&options, "", 1); /* fatbinary starts the copy one byte past its offset */
		buf_add(&options, compat.data.data, compat.data.size);
	}
	add_entry(entries, header, &options, packed.size ? packed : cubin, 0);
	return NULL;
}

const char *fatbin_add_cubin(struct pieces *entries, struct span cubin, const char *arch,
                             bool debug)
{
	return add_cubin(entries, cubin, span_of(NULL, 0), arch, debug);
}

const char *fatbin_add_packed_cubin(struct pieces *entries, struct span cubin, struct span packed,
                                    const char *arch)
{
	return add_cubin(entries, cubin, packed, arch, false);
}

void fatbin_add_ptx(struct pieces *entries, struct span text, const char *arch,
                    const char *ptxas_options)
{
	struct fatbin_entry_header header = header_for(FATBIN_PTX, arch);
	uint32_t place[] = { sizeof(header) + 8, (uint32_t)strlen(ptxas_options) };
	struct buf options = { 0 };

	buf_add(&options, place, sizeof(place));
	buf_add(&options, ptxas_options, strlen(ptxas_options) + 1);
	add_entry(entries, header, &options, text, 1);
}

void fatbin_add_repacked(struct pieces *entries, const struct fatbin_entry *entry, enum codec codec,
                         struct span packed, uint64_t unpacked_size)
{
	struct fatbin_entry_header header = entry->header;

	header.flags &= ~(uint64_t)(FATBIN_LZ4 | FATBIN_ZSTD);
	header.flags |= codec == CODEC_ZSTD ? FATBIN_ZSTD : codec == CODEC_LZ4 ? FATBIN_LZ4 : 0;
	header.unpacked_size = codec ? unpacked_size : 0;
	header.packed_size = codec ? (uint32_t)packed.size : 0;
	header.payload_size = align_up(packed.size, 8);
	pieces_copy(entries, &header, sizeof(header));
	pieces_add(entries, span_of(entry->bytes.data + sizeof(header),
	                            header.header_size - sizeof(header)));
	pieces_add(entries, packed);
	pieces_zeros(entries, header.payload_size - packed.size);
}

struct pieces fatbin_build(const struct pieces *entries)
{
	struct fatbin_header header = { .magic = FATBIN_MAGIC,
		                        .version = 1,
		                        .header_size = sizeof(header),
		                        .size = entries->size };
	struct pieces fatbin = { 0 };

	pieces_copy(&fatbin, &header, sizeof(header));
	pieces_append(&fatbin, entries);
	return fatbin;
}
