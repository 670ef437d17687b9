/*
 * Builds a relocatable ELF object, from nothing or from an existing one. Sections, symbols and
 * relocations point at each other, and get their numbers only when the object is written, so
 * any of them can be added, renamed, refilled or dropped first. Contents are borrowed.
 */
#pragma once

#include "base/file.h"
#include "binary/elf.h"

struct out_symbol {
	const char *name;
	struct out_section *section; /* NULL if undefined or `special` */
	uint16_t special;            /* SHN_ABS, SHN_COMMON */
	uint8_t binding, type, other;
	uint64_t value, size;
	uint32_t index;
};

struct out_relocation {
	uint64_t offset;
	uint32_t type;
	struct out_symbol *symbol;
	int64_t addend;
};

struct out_section {
	const char *name;
	uint32_t type;
	uint64_t flags, alignment, entry_size;
	struct pieces contents; /* for SHT_NOBITS, only the size counts */
	VEC(struct out_relocation) relocations;
	struct out_section *linked; /* with SHF_LINK_ORDER */

	/* For SHT_GROUP, whose contents are its flag word alone. */
	struct out_symbol *signature;
	VEC(struct out_section *) members;

	bool dropped; /* leaves it out; symbols in it become undefined */
	uint32_t index;
};

struct elf_writer {
	uint16_t machine;
	uint8_t os_abi;
	uint32_t flags;
	VEC(struct out_section *) sections;
	VEC(struct out_symbol *) symbols;
};

/*
 * Starts an object that is shown as `name` in symbol tables. Its notes leave a program the
 * non-executable stack and control-flow protection that it has, so any code added must allow both.
 */
struct elf_writer elf_writer_new(uint16_t machine, const char *name);

/* Starts from a relocatable object. A fat LTO object loses its IR. */
const char *elf_writer_import(const struct elf *elf, struct elf_writer *out);

struct out_section *elf_writer_section(struct elf_writer *writer, const char *name, uint64_t flags,
                                       uint64_t alignment);
struct out_section *elf_writer_find_section(const struct elf_writer *writer, const char *name);

/* A new symbol at the section's present end; with no section, an undefined one. */
struct out_symbol *elf_writer_symbol(struct elf_writer *writer, const char *name, uint8_t binding,
                                     struct out_section *section);
struct out_symbol *elf_writer_find_symbol(const struct elf_writer *writer, const char *name);

/* Appends a 64-bit number. */
void elf_writer_number(struct out_section *section, uint64_t value);

/* Appends a 64-bit pointer to `target` + `addend`, or a null one. */
void elf_writer_pointer(const struct elf_writer *writer, struct out_section *section,
                        struct out_symbol *target, int64_t addend);

/* The finished file. */
struct pieces elf_writer_finish(struct elf_writer *writer);
