#include "binary/calls.h"

#include "binary/processor.h"

#include <stdlib.h>

struct map calls_read(const struct elf *object)
{
	struct elf_symbols symbols = elf_link_symbols(object);
	struct map callees = { 0 };
	Elf64_Rela rela;

	for (size_t i = 1; i < object->section_count; i++) {
		struct elf_section table = elf_section(object, i),
				   code = elf_section(object, table.header.sh_info);

		for (size_t j = 0; elf_relocation(&table, j, &rela); j++) {
			const char *name = elf_symbol(&symbols, ELF64_R_SYM(rela.r_info)).name;

			if ((code.header.sh_flags & SHF_EXECINSTR) &&
			    processor_relocates_call(object->header.e_machine, &rela, code.data))
				map_add(&callees, name, name);
		}
	}
	return callees;
}

static int by_place(const void *a, const void *b)
{
	const struct elf_symbol *one = a, *other = b;

	if (one->section != other->section)
		return one->section < other->section ? -1 : 1;
	return (one->value > other->value) - (one->value < other->value);
}

static int compare_inside(const void *place, const void *definition)
{
	const struct elf_symbol *at = place, *around = definition;

	return at->section == around->section && at->value - around->value < around->size
	               ? 0
	               : by_place(place, definition);
}

/* There can be several, such as the two names of a constructor. */
static struct definitions definitions_at(const struct definitions *sorted, uint32_t section,
                                         uint64_t offset)
{
	struct elf_symbol *all = sorted->list.items,
			  *first = bsearch(
				  &(struct elf_symbol){ .section = section, .value = offset }, all,
				  sorted->list.len, sizeof(*all), compare_inside);
	size_t count = 0;

	while (first && first > all && !by_place(first - 1, first))
		first--;
	while (first && first + count < all + sorted->list.len && !by_place(first, first + count))
		count++;
	return (struct definitions){ .list = { .items = first, .len = count } };
}

static struct definitions definitions_of(const struct elf_symbols *symbols)
{
	struct definitions all = { 0 };

	for (size_t i = 1; i < symbols->count; i++)
		if (elf_symbol(symbols, i).size)
			vec_push(&all.list, elf_symbol(symbols, i));
	if (all.list.len)
		qsort(all.list.items, all.list.len, sizeof(struct elf_symbol), by_place);
	return all;
}

static void add_referrers(struct map *referrers, const char *name, const struct definitions *more)
{
	struct definitions **known = (void *)map_slot(referrers, name);

	if (!*known)
		*known = NEW(struct definitions);
	vec_each (referrer, &more->list)
		vec_push(&(*known)->list, referrer);
}

struct map calls_referrers(const struct elf *object)
{
	struct elf_symbols symbols = elf_link_symbols(object);
	struct definitions all = definitions_of(&symbols);
	struct map referrers = { 0 };
	Elf64_Rela rela;

	for (size_t i = 1; all.list.len && i < object->section_count; i++) {
		struct elf_section table = elf_section(object, i);

		for (size_t j = 0; elf_relocation(&table, j, &rela); j++) {
			struct elf_symbol symbol = elf_symbol(&symbols, ELF64_R_SYM(rela.r_info));
			struct definitions from =
				definitions_at(&all, table.header.sh_info, rela.r_offset);
			struct definitions to = { .list = { .items = &symbol, .len = 1 } };

			/* That is how an assembler names what is static. */
			if (symbol.type == STT_SECTION)
				to = definitions_at(
					&all, symbol.section,
					processor_target_offset(object->header.e_machine, &rela));
			vec_each (target, &to.list)
				add_referrers(&referrers, target.name, &from);
		}
	}
	return referrers;
}

struct map calls_count_loads(const struct elf *library)
{
	struct elf_symbols symbols = elf_link_symbols(library);
	struct elf_section got = { 0 };
	struct map counts = { 0 };
	struct args in_data = { 0 };
	Elf64_Rela rela;

	elf_find(library, ".got", &got);

	struct slot_loads loads = { .address = got.header.sh_addr,
		                    .len = got.data.size / sizeof(uint64_t) };

	loads.counts = arena_array(loads.len + 1, sizeof(*loads.counts));
	for (size_t i = 1; i < library->section_count; i++) {
		struct elf_section section = elf_section(library, i);

		if (section.header.sh_flags & SHF_EXECINSTR)
			processor_count_loads(library->header.e_machine, section.data,
			                      section.header.sh_addr, &loads);
		for (size_t j = 0;
		     (section.header.sh_flags & SHF_ALLOC) && elf_relocation(&section, j, &rela);
		     j++) {
			const char *name = elf_symbol(&symbols, ELF64_R_SYM(rela.r_info)).name;
			uint64_t slot = (rela.r_offset - loads.address) / sizeof(uint64_t);

			if (*name &&
			    (slot >= loads.len || !map_add(&counts, name, &loads.counts[slot])))
				args_add(&in_data, name);
		}
	}
	vec_each (name, &in_data)
		*map_slot(&counts, name) = NULL;
	return counts;
}
