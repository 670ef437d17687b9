/* Builds a relocatable ELF object, from nothing or by editing one. Contents are borrowed. */
#pragma once

#include "base/file.h"
#include "base/map.h"
#include "binary/elf.h"

struct out_section {
	const char *name;
	uint32_t index;
	Elf64_Shdr header; /* its name, offset and size are filled in at the end */
	struct pieces contents;
	struct out_section *relocations; /* made for its first pointer */
};

struct elf_writer {
	struct elf old; /* only a header, if the object is new */
	struct elf_symbols old_symbols;

	/* What is new or has been opened. The caller may change these until it finishes. */
	VEC(struct out_section *) sections;
	VEC(struct elf_symbol *) symbols;

	struct map opened_sections, opened_symbols; /* by index */
	uint32_t section_count, symbol_count;
	struct out_section *symtab;
};

/*
 * Starts an object that is shown as `name` in symbol tables. Its notes leave a program the
 * non-executable stack and control-flow protection that it has, so any code added must allow both.
 */
struct elf_writer elf_writer_new(uint16_t machine, const char *name);

/* Starts from a relocatable object. A fat LTO object loses its IR. */
struct elf_writer elf_writer_edit(const struct elf *elf);

/* ---- Changing what the old object has ---- */

struct out_section *elf_writer_open_section(struct elf_writer *writer, size_t index);
struct elf_symbol *elf_writer_open_symbol(struct elf_writer *writer, size_t index);
void elf_writer_open_globals(struct elf_writer *writer);

/*
 * Leads the uses of an undefined symbol to another name. The old one stays as a reference, so that
 * the linker still looks for the library that has it.
 */
void elf_writer_redirect(struct elf_writer *writer, size_t index, const char *to);

/* No relocation may lead into the section afterwards. */
void elf_writer_drop(struct elf_writer *writer, size_t index);

/* Renames each section of that name, with its relocations. A NULL `to` drops them. */
void elf_writer_rename(struct elf_writer *writer, const char *from, const char *to);

/* ---- Adding ---- */

struct out_section *elf_writer_section(struct elf_writer *writer, const char *name, uint64_t flags,
                                       uint64_t alignment);

/* A new symbol at the section's present end; with no section, an undefined one. */
struct elf_symbol *elf_writer_symbol(struct elf_writer *writer, const char *name, uint8_t binding,
                                     const struct out_section *section);

/* Of the new and the opened symbols with that name, the latest. */
struct elf_symbol *elf_writer_find_symbol(const struct elf_writer *writer, const char *name);

/* What stands for one of the writer's symbols in a relocation. */
uint32_t elf_writer_index(const struct elf_symbol *symbol);

/* Appends a 64-bit number. */
void elf_writer_number(struct out_section *section, uint64_t value);

/* Appends to a new section a 64-bit pointer to `target` + `addend`, or a null one. */
void elf_writer_pointer(struct elf_writer *writer, struct out_section *section,
                        const struct elf_symbol *target, int64_t addend);

/* Adds the code, data and symbols of one of the objects that lib/runtime compiles to. */
void elf_writer_add_runtime(struct elf_writer *writer, struct span runtime);

/* ---- Finishing ---- */

struct pieces elf_writer_finish(struct elf_writer *writer);

/* The same, without the section table that ends the file. That is the caller's to add and free. */
struct pieces elf_writer_finish_body(struct elf_writer *writer, struct span *table);
