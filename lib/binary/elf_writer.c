/*
 * A link can hold millions of symbols and relocations, and an edit changes very few. Splitting,
 * for example, empties one section of an object, adds another and renames one symbol. Reading
 * each object into memory for that would take gigabytes.
 *
 * So the writer holds only what is new, and what the caller has opened to change it. All else
 * goes to the output straight from the mapped file, which works because numbers keep their
 * meaning: new sections and symbols are numbered after the old ones, and a dropped section leaves
 * an empty one in its place. A new object is an edit of one that has nothing.
 *
 * There is one exception. ELF wants local symbols ahead of the others, so an edit that adds a
 * local one renumbers the symbols, and has to copy the relocations.
 */
#include "binary/elf_writer.h"

#include "binary/processor.h"

#include <stdlib.h>

#define SHT_LLVM_ADDRSIG 0x6fff4c03

/* Linkers read tables in place, so sections keep their alignment in the file, up to this. */
#define GRAIN 64

/* The index is out of the caller's sight, so that it can assign one symbol to another. */
struct numbered {
	struct elf_symbol symbol;
	uint32_t index;
};

uint32_t elf_writer_index(const struct elf_symbol *symbol)
{
	return ((const struct numbered *)symbol)->index;
}

static struct out_section *list_section(struct elf_writer *writer, struct elf_section from)
{
	struct out_section *section = NEW(struct out_section);

	*section = (struct out_section){ .name = from.name,
		                         .index = (uint32_t)from.index,
		                         .header = from.header,
		                         .contents = pieces_of(from.data) };
	vec_push(&writer->sections, section);
	return section;
}

static struct elf_symbol *list_symbol(struct elf_writer *writer, struct elf_symbol from,
                                      size_t index)
{
	struct numbered *listed = NEW(struct numbered);

	*listed = (struct numbered){ .symbol = from, .index = (uint32_t)index };
	vec_push(&writer->symbols, &listed->symbol);
	return &listed->symbol;
}

struct out_section *elf_writer_open_section(struct elf_writer *writer, size_t index)
{
	void **slot = map_slot(&writer->opened_sections, str_format("%zu", index));

	return *slot ? *slot : (*slot = list_section(writer, elf_section(&writer->old, index)));
}

struct elf_symbol *elf_writer_open_symbol(struct elf_writer *writer, size_t index)
{
	void **slot = map_slot(&writer->opened_symbols, str_format("%zu", index));

	if (!*slot)
		*slot = list_symbol(writer, elf_symbol(&writer->old_symbols, index), index);
	return *slot;
}

void elf_writer_open_globals(struct elf_writer *writer)
{
	for (size_t i = 1; i < writer->old_symbols.count; i++)
		if (elf_symbol(&writer->old_symbols, i).binding != STB_LOCAL)
			elf_writer_open_symbol(writer, i);
}

void elf_writer_redirect(struct elf_writer *writer, size_t index, const char *to)
{
	struct elf_symbol *symbol = elf_writer_open_symbol(writer, index);

	*elf_writer_symbol(writer, symbol->name, symbol->binding, NULL) = *symbol;
	symbol->name = to;
}

void elf_writer_drop(struct elf_writer *writer, size_t index)
{
	struct out_section *section = elf_writer_open_section(writer, index);

	section->name = ".dropped";
	section->header = (Elf64_Shdr){ .sh_type = SHT_PROGBITS, .sh_flags = SHF_EXCLUDE };
	section->contents = (struct pieces){ 0 };
}

void elf_writer_rename(struct elf_writer *writer, const char *from, const char *to)
{
	for (size_t i = 1; i < writer->old.section_count; i++) {
		const char *name = elf_section(&writer->old, i).name;
		const char *target = str_after(name, ".rela");

		if (!str_equal(target ? target : name, from))
			continue;
		if (to)
			elf_writer_open_section(writer, i)->name =
				target ? str_format(".rela%s", to) : to;
		else
			elf_writer_drop(writer, i);
	}
}

static struct out_section *add_section(struct elf_writer *writer, const char *name,
                                       Elf64_Shdr header)
{
	return list_section(writer, (struct elf_section){ .index = writer->section_count++,
	                                                  .name = name,
	                                                  .header = header });
}

struct out_section *elf_writer_section(struct elf_writer *writer, const char *name, uint64_t flags,
                                       uint64_t alignment)
{
	return add_section(writer, name,
	                   (Elf64_Shdr){ .sh_type = SHT_PROGBITS,
	                                 .sh_flags = flags,
	                                 .sh_addralign = alignment });
}

/* The old section at `index` if it is of that type, else a new table with its null entry. */
static struct out_section *open_table(struct elf_writer *writer, size_t index, const char *name,
                                      uint32_t type, size_t entry_size)
{
	if (index && elf_section(&writer->old, index).header.sh_type == type)
		return elf_writer_open_section(writer, index);

	struct out_section *table =
		add_section(writer, name,
	                    (Elf64_Shdr){ .sh_type = type,
	                                  .sh_addralign = smaller(entry_size, 8),
	                                  .sh_entsize = entry_size });

	pieces_zeros(&table->contents, entry_size ? entry_size : 1);
	return table;
}

struct elf_symbol *elf_writer_symbol(struct elf_writer *writer, const char *name, uint8_t binding,
                                     const struct out_section *section)
{
	struct elf_symbol symbol = { .name = name, .binding = binding };

	if (section) {
		symbol.section = section->index;
		symbol.type = STT_OBJECT;
		symbol.value = section->contents.size;
	}
	return list_symbol(writer, symbol, writer->symbol_count++);
}

struct elf_symbol *elf_writer_find_symbol(const struct elf_writer *writer, const char *name)
{
	for (size_t i = writer->symbols.len; i--;)
		if (str_equal(writer->symbols.items[i]->name, name))
			return writer->symbols.items[i];
	return NULL;
}

void elf_writer_number(struct out_section *section, uint64_t value)
{
	pieces_copy(&section->contents, &value, sizeof(value));
}

static void relocate(struct elf_writer *writer, struct out_section *section, Elf64_Rela rela)
{
	if (!section->relocations)
		section->relocations = add_section(writer, str_format(".rela%s", section->name),
		                                   (Elf64_Shdr){ .sh_type = SHT_RELA,
		                                                 .sh_flags = SHF_INFO_LINK,
		                                                 .sh_link = writer->symtab->index,
		                                                 .sh_info = section->index,
		                                                 .sh_addralign = 8,
		                                                 .sh_entsize = sizeof(rela) });
	pieces_copy(&section->relocations->contents, &rela, sizeof(rela));
}

void elf_writer_pointer(struct elf_writer *writer, struct out_section *section,
                        const struct elf_symbol *target, int64_t addend)
{
	uint32_t type = processor_pointer_relocation(writer->old.header.e_machine);

	if (target)
		relocate(writer, section,
		         (Elf64_Rela){ .r_offset = section->contents.size,
		                       .r_info = ELF64_R_INFO(elf_writer_index(target), type),
		                       .r_addend = addend });
	pieces_zeros(&section->contents, sizeof(uint64_t));
}

/* Notes speak for all of an object's code, so the writer's own stand. */
void elf_writer_add_runtime(struct elf_writer *writer, struct span runtime)
{
	struct elf elf;
	Elf64_Rela rela;

	if (elf_parse(runtime, &elf))
		abort(); /* our own build is broken */

	struct elf_symbols table = elf_symbols(&elf, SHT_SYMTAB);
	struct out_section **copies = arena_array(elf.section_count, sizeof(void *));
	uint32_t shift = writer->symbol_count - 1;

	for (size_t i = 1; i < elf.section_count; i++) {
		struct elf_section section = elf_section(&elf, i);

		if (!(section.header.sh_flags & SHF_ALLOC) || section.header.sh_type == SHT_NOTE)
			continue;
		section.index = writer->section_count++;
		copies[i] = list_section(writer, section);
	}
	for (size_t i = 1; i < table.count; i++) {
		struct elf_symbol symbol = elf_symbol(&table, i);
		bool in_section = symbol.section && symbol.section < elf.section_count;

		/* It loses its name with its section: gold crashes on an absolute $d of AArch64's.
		 */
		if (in_section && !copies[symbol.section])
			symbol = (struct elf_symbol){ .name = "", .section = ELF_ABSOLUTE };
		else if (in_section)
			symbol.section = copies[symbol.section]->index;
		list_symbol(writer, symbol, writer->symbol_count++);
	}
	for (size_t i = 1; i < elf.section_count; i++) {
		struct elf_section section = elf_section(&elf, i);

		for (size_t j = 0; elf_relocation(&section, j, &rela); j++) {
			rela.r_info += ELF64_R_INFO(shift, 0);
			relocate(writer, copies[section.header.sh_info], rela);
		}
	}
}

struct elf_writer elf_writer_edit(const struct elf *elf)
{
	struct elf_writer writer = { .old = *elf, .old_symbols = elf_symbols(elf, SHT_SYMTAB) };
	const char *ir = elf_spare_ir(elf);

	/* Number 0 stands for no section and for no symbol. */
	writer.section_count = elf->section_count ? (uint32_t)elf->section_count : 1;
	writer.symbol_count = writer.old_symbols.count ? (uint32_t)writer.old_symbols.count : 1;
	for (size_t i = 1; ir && i < elf->section_count; i++)
		if (str_after(elf_section(elf, i).name, ir))
			elf_writer_drop(&writer, i);
	writer.symtab = open_table(&writer, elf_find_type(elf, SHT_SYMTAB).index, ".symtab",
	                           SHT_SYMTAB, sizeof(Elf64_Sym));
	return writer;
}

static void mark_protected(struct elf_writer *writer, uint32_t property)
{
	struct out_section *section =
		elf_writer_section(writer, ".note.gnu.property", SHF_ALLOC, 8);
	uint32_t description[] = { property, sizeof(uint32_t), PROCESSOR_FULL_PROTECTION, 0 };
	Elf64_Nhdr header = { .n_namesz = sizeof(ELF_NOTE_GNU),
		              .n_descsz = sizeof(description),
		              .n_type = NT_GNU_PROPERTY_TYPE_0 };

	section->header.sh_type = SHT_NOTE;
	pieces_copy(&section->contents, &header, sizeof(header));
	pieces_copy(&section->contents, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU));
	pieces_copy(&section->contents, description, sizeof(description));
}

struct elf_writer elf_writer_new(uint16_t machine, const char *name)
{
	Elf64_Ehdr header = { .e_ident = ELFMAG "\2\1\1", /* 64 bits, little-endian, version 1 */
		              .e_type = ET_REL,
		              .e_machine = machine,
		              .e_version = EV_CURRENT,
		              .e_ehsize = sizeof(header) };
	struct elf_writer writer = elf_writer_edit(&(struct elf){ .header = header });
	struct elf_symbol *file = elf_writer_symbol(&writer, name, STB_LOCAL, NULL);

	file->type = STT_FILE;
	file->section = ELF_ABSOLUTE;
	elf_writer_section(&writer, ".note.GNU-stack", 0, 1);
	if (processor_protection_property(machine))
		mark_protected(&writer, processor_protection_property(machine));
	return writer;
}

static bool locals_come_first(const struct elf_writer *writer)
{
	vec_each (symbol, &writer->symbols)
		if ((symbol->binding == STB_LOCAL) !=
		    (elf_writer_index(symbol) < writer->symtab->header.sh_info))
			return false;
	return true;
}

static int by_index(const void *a, const void *b)
{
	uint32_t x = elf_writer_index(*(struct elf_symbol *const *)a);
	uint32_t y = elf_writer_index(*(struct elf_symbol *const *)b);

	return (x > y) - (x < y);
}

static void sort_symbols(struct elf_writer *writer)
{
	if (writer->symbols.len)
		qsort(writer->symbols.items, writer->symbols.len, sizeof(void *), by_index);
}

/* While all the symbols are listed in their old order: the new index for an old one. */
static uint32_t renumbered(const struct elf_writer *writer, uint64_t index)
{
	return index - 1 < writer->symbols.len ? elf_writer_index(writer->symbols.items[index - 1])
	                                       : 0;
}

static void renumber_relocations(const struct elf_writer *writer, struct out_section *section)
{
	struct span copy = pieces_flatten(&section->contents);
	size_t size = section->header.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);

	for (size_t at = 0; at + size <= copy.size; at += size) {
		Elf64_Rel *rel = (Elf64_Rel *)(copy.data + at);

		rel->r_info = ELF64_R_INFO(renumbered(writer, ELF64_R_SYM(rel->r_info)),
		                           ELF64_R_TYPE(rel->r_info));
	}
	section->contents = pieces_of(copy);
}

static void put_locals_first(struct elf_writer *writer)
{
	uint32_t next_local = 1, next_global = 1;

	for (size_t i = 1; i < writer->old_symbols.count; i++)
		elf_writer_open_symbol(writer, i);
	sort_symbols(writer);
	vec_each (symbol, &writer->symbols)
		next_global += symbol->binding == STB_LOCAL;
	writer->symtab->header.sh_info = next_global;
	vec_each (symbol, &writer->symbols)
		((struct numbered *)symbol)->index =
			symbol->binding == STB_LOCAL ? next_local++ : next_global++;

	for (size_t i = 1; i < writer->old.section_count; i++)
		if (elf_section(&writer->old, i).header.sh_link == writer->symtab->index)
			elf_writer_open_section(writer, i);
	vec_each (section, &writer->sections) {
		if (section->header.sh_type == SHT_RELA || section->header.sh_type == SHT_REL)
			renumber_relocations(writer, section);
		else if (section->header.sh_type == SHT_GROUP)
			section->header.sh_info = renumbered(writer, section->header.sh_info);
		else if (section->header.sh_type == SHT_LLVM_ADDRSIG)
			elf_writer_drop(writer, section->index); /* only a hint */
	}
}

/* A name that still points into the old table keeps its place there. */
static uint32_t add_name(struct out_section *table, struct span old, const char *name)
{
	uint64_t offset = (uintptr_t)name - (uintptr_t)old.data;

	if (offset >= old.size) {
		offset = table->contents.size;
		pieces_add(&table->contents, span_of(name, strlen(name) + 1));
	}
	return (uint32_t)offset;
}

/* A symbol has 16 bits for its section. Gives the table for larger numbers, if there can be any. */
static uint32_t *open_large_indexes(struct elf_writer *writer)
{
	struct elf_section old = elf_find_type(&writer->old, SHT_SYMTAB_SHNDX);

	if (!old.header.sh_type && writer->section_count < SHN_LORESERVE)
		return NULL;

	struct out_section *table =
		open_table(writer, old.index, ".symtab_shndx", SHT_SYMTAB_SHNDX, sizeof(uint32_t));
	size_t size = writer->symbol_count * sizeof(uint32_t);
	uint32_t *indexes = arena_alloc(size);

	if (old.data.size)
		memcpy(indexes, old.data.data, smaller(size, old.data.size));
	table->header.sh_link = writer->symtab->index;
	table->contents = pieces_of(span_of(indexes, size));
	return indexes;
}

/* Fills the table up to symbol `index` with the old symbols. */
static void keep_symbols(const struct elf_writer *writer, struct pieces *table, size_t index)
{
	uint64_t end = index * sizeof(Elf64_Sym);

	if (end > table->size)
		pieces_add(table, span_of(writer->old_symbols.table.data + table->size,
		                          end - table->size));
}

static void write_symbols(struct elf_writer *writer)
{
	struct out_section *names =
		open_table(writer, writer->symtab->header.sh_link, ".strtab", SHT_STRTAB, 0);
	struct pieces table = pieces_of(span_of(NULL, sizeof(Elf64_Sym)));
	uint32_t *large_indexes = open_large_indexes(writer);

	sort_symbols(writer);
	vec_each (symbol, &writer->symbols) {
		bool large = symbol->section >= SHN_LORESERVE && symbol->section < ELF_RESERVED;
		Elf64_Sym raw = {
			.st_name = add_name(names, writer->old_symbols.names, symbol->name),
			.st_info = (uint8_t)ELF64_ST_INFO(symbol->binding, symbol->type),
			.st_other = symbol->other,
			.st_shndx = large ? SHN_XINDEX : (uint16_t)symbol->section,
			.st_value = symbol->value,
			.st_size = symbol->size,
		};

		keep_symbols(writer, &table, elf_writer_index(symbol));
		pieces_copy(&table, &raw, sizeof(raw));
		if (large_indexes)
			large_indexes[elf_writer_index(symbol)] = large ? symbol->section : 0;
	}
	keep_symbols(writer, &table, writer->symbol_count);
	writer->symtab->header.sh_link = names->index;
	writer->symtab->contents = table;
}

static int by_offset(const void *a, const void *b)
{
	uint64_t x = (*(Elf64_Shdr *const *)a)->sh_offset, y = (*(Elf64_Shdr *const *)b)->sh_offset;

	return (x > y) - (x < y);
}

/* Appends the sections that `headers` give a size. Each run of neighbours is one piece.
 */
static void add_unopened(const struct elf *old, Elf64_Shdr *headers, struct pieces *out)
{
	Elf64_Shdr **kept = heap_resize(NULL, (old->section_count + 1) * sizeof(void *));
	size_t count = 0;

	for (size_t i = 1; i < old->section_count; i++) {
		if (headers[i].sh_size && elf_section(old, i).data.size)
			kept[count++] = &headers[i];
		else
			headers[i].sh_offset = out->size;
	}
	qsort(kept, count, sizeof(void *), by_offset);
	for (size_t i = 0; i < count;) {
		uint64_t start = kept[i]->sh_offset, end = start;

		pieces_zeros(out, (start - out->size) % GRAIN);
		for (; i < count && kept[i]->sh_offset < end + GRAIN; i++) {
			if (end < kept[i]->sh_offset + kept[i]->sh_size)
				end = kept[i]->sh_offset + kept[i]->sh_size;
			kept[i]->sh_offset += out->size - start;
		}
		pieces_add(out, span_of(old->bytes.data + start, end - start));
	}
	free(kept);
}

struct pieces elf_writer_finish_body(struct elf_writer *writer, struct span *table)
{
	const struct elf *old = &writer->old;
	Elf64_Ehdr *header = arena_copy(&old->header, sizeof(*header));
	struct pieces body = pieces_of(span_of(header, sizeof(*header)));

	if (!locals_come_first(writer))
		put_locals_first(writer);
	write_symbols(writer);

	struct out_section *names =
		open_table(writer, old->names_index, ".shstrtab", SHT_STRTAB, 0);
	uint32_t count = writer->section_count;
	Elf64_Shdr *headers = heap_resize(NULL, count * sizeof(*headers));

	for (size_t i = 0; i < old->section_count; i++)
		headers[i] = elf_section(old, i).header;
	vec_each (section, &writer->sections) {
		section->header.sh_name = add_name(names, old->section_names, section->name);
		headers[section->index].sh_size = 0;
	}
	add_unopened(old, headers, &body);
	vec_each (section, &writer->sections) {
		pieces_pad(&body, section->header.sh_addralign > 8 ? GRAIN : 8);
		section->header.sh_offset = body.size;
		if (section->header.sh_type != SHT_NOBITS)
			section->header.sh_size = section->contents.size;
		headers[section->index] = section->header;
		pieces_append(&body, &section->contents);
	}
	pieces_pad(&body, 8);

	/* Numbers that are too large for the file's header go into that of section 0. */
	header->e_shoff = body.size;
	header->e_shentsize = sizeof(*headers);
	header->e_shnum = count < SHN_LORESERVE ? (uint16_t)count : 0;
	header->e_shstrndx = names->index < SHN_LORESERVE ? (uint16_t)names->index : SHN_XINDEX;
	headers[0] = (Elf64_Shdr){ .sh_size = header->e_shnum ? 0 : count,
		                   .sh_link = header->e_shstrndx == SHN_XINDEX ? names->index : 0 };
	*table = span_of(headers, count * sizeof(*headers));
	return body;
}

struct pieces elf_writer_finish(struct elf_writer *writer)
{
	struct span table;
	struct pieces file = elf_writer_finish_body(writer, &table);

	pieces_copy(&file, table.data, table.size);
	free((void *)table.data);
	return file;
}
