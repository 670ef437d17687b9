/* The checker's own reading of fat binaries and ELF, so that a mistake in lib/ cannot hide. */
#ifndef TESTS_CUDA_FATBIN_H
#define TESTS_CUDA_FATBIN_H

#include <elf.h>
#include <lz4.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum {
	ENTRY_PTX = 1,
	ENTRY_ELF = 2,
	ENTRY_LTO = 8
};
enum {
	FLAG_LZ4 = 0x2000,
	FLAG_ZSTD = 0x8000,
	FLAG_SUFFIX_A = 0x100000,
	FLAG_SUFFIX_F = 0x200000
};

struct fatbin_header {
	uint32_t magic;
	uint16_t version, header_size;
	uint64_t size;
};

struct entry_header {
	uint16_t kind, version;
	uint32_t header_size;
	uint64_t payload_size;
	uint32_t compressed_size, options_offset, code_version, arch, name_offset, name_size;
	uint64_t flags, reserved, plain_size;
};

struct entry {
	const struct entry_header *header;
	char arch[24];       /* sm_90a, compute_90 or lto_90 */
	const uint8_t *code; /* decompressed */
	size_t size;
	struct entry *next;
};

struct symbols {
	const Elf64_Sym *first, *end;
	const char *names;
};

static inline const Elf64_Shdr *elf_sections(const uint8_t *elf)
{
	return (const Elf64_Shdr *)(elf + ((const Elf64_Ehdr *)elf)->e_shoff);
}

static inline const Elf64_Shdr *elf_sections_end(const uint8_t *elf)
{
	return elf_sections(elf) + ((const Elf64_Ehdr *)elf)->e_shnum;
}

static inline const char *elf_section_name(const uint8_t *elf, const Elf64_Shdr *section)
{
	const Elf64_Shdr *names = elf_sections(elf) + ((const Elf64_Ehdr *)elf)->e_shstrndx;

	return (const char *)elf + names->sh_offset + section->sh_name;
}

/* The full symbol table, or the dynamic one of a stripped file. */
static inline struct symbols elf_symbols(const uint8_t *elf)
{
	const Elf64_Shdr *sections = elf_sections(elf), *table = NULL;

	for (const Elf64_Shdr *s = sections; s < elf_sections_end(elf); s++)
		if (s->sh_type == SHT_SYMTAB || (s->sh_type == SHT_DYNSYM && !table))
			table = s;
	if (!table)
		return (struct symbols){ 0 };
	return (struct symbols){
		.first = (const Elf64_Sym *)(elf + table->sh_offset),
		.end = (const Elf64_Sym *)(elf + table->sh_offset + table->sh_size),
		.names = (const char *)elf + sections[table->sh_link].sh_offset,
	};
}

static inline void entry_decompress(struct entry *entry)
{
	const struct entry_header *h = entry->header;
	char *plain = malloc(h->plain_size);

	if (h->flags & FLAG_ZSTD)
		entry->size =
			ZSTD_decompress(plain, h->plain_size, entry->code, h->compressed_size);
	else
		entry->size =
			(size_t)LZ4_decompress_safe((const char *)entry->code, plain,
		                                    (int)h->compressed_size, (int)h->plain_size);
	if (entry->size != h->plain_size)
		abort();
	entry->code = (const uint8_t *)plain;
}

static inline struct entry *entry_read(const struct entry_header *h)
{
	struct entry *entry = calloc(1, sizeof(*entry));
	const char *prefix = h->kind == ENTRY_PTX ? "compute" : h->kind == ENTRY_LTO ? "lto" : "sm";
	const char *suffix = h->flags & FLAG_SUFFIX_A ? "a" : h->flags & FLAG_SUFFIX_F ? "f" : "";

	entry->header = h;
	entry->code = (const uint8_t *)h + h->header_size;
	entry->size = h->payload_size;
	snprintf(entry->arch, sizeof(entry->arch), "%s_%u%s", prefix, h->arch, suffix);
	if (h->kind != ENTRY_LTO && h->flags & (FLAG_LZ4 | FLAG_ZSTD))
		entry_decompress(entry);
	return entry;
}

/* The entries in their order; NULL when there are none, or this is no fat binary. */
static inline struct entry *fatbin_entries(const uint8_t *fatbin)
{
	const struct fatbin_header *header = (const struct fatbin_header *)fatbin;
	struct entry *first = NULL, **last = &first;

	if (!header || header->magic != 0xba55ed50)
		return NULL;
	for (uint64_t at = 0; at < header->size; last = &(*last)->next) {
		*last = entry_read(
			(const struct entry_header *)(fatbin + header->header_size + at));
		at += (*last)->header->header_size + (*last)->header->payload_size;
	}
	return first;
}

/* PTX is only searched for the name as a word. LTO IR is opaque. */
static inline bool entry_defines(const struct entry *entry, const char *name)
{
	size_t length = strlen(name);

	if (entry->header->kind == ENTRY_ELF) {
		struct symbols table = elf_symbols(entry->code);

		for (const Elf64_Sym *s = table.first; s < table.end; s++)
			if (s->st_shndx != SHN_UNDEF && strcmp(table.names + s->st_name, name) == 0)
				return true;
	} else if (entry->header->kind == ENTRY_PTX) {
		for (size_t i = 1; i + length < entry->size; i++)
			if (entry->code[i - 1] == ' ' &&
			    memcmp(entry->code + i, name, length) == 0 &&
			    strchr("([; \n", entry->code[i + length]))
				return true;
	}
	return false;
}

#endif
