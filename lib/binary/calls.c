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

static int compare_inside(const void *place, const void *function)
{
	const struct elf_symbol *at = place, *around = function;

	return at->section == around->section && at->value - around->value < around->size
	               ? 0
	               : by_place(place, function);
}

static const struct elf_symbol *function_at(const struct functions *sorted, uint32_t section,
                                            uint64_t offset)
{
	return bsearch(&(struct elf_symbol){ .section = section, .value = offset },
	               sorted->list.items, sorted->list.len, sizeof(struct elf_symbol),
	               compare_inside);
}

static struct functions functions_of(const struct elf_symbols *symbols)
{
	struct functions functions = { 0 };

	for (size_t i = 1; i < symbols->count; i++)
		if (elf_symbol(symbols, i).type == STT_FUNC && elf_symbol(symbols, i).size)
			vec_push(&functions.list, elf_symbol(symbols, i));
	if (functions.list.len)
		qsort(functions.list.items, functions.list.len, sizeof(struct elf_symbol),
		      by_place);
	return functions;
}

struct map calls_referrers(const struct elf *object)
{
	struct elf_symbols symbols = elf_link_symbols(object);
	struct functions functions = functions_of(&symbols);
	struct map referrers = { 0 };
	Elf64_Rela rela;

	for (size_t i = 1; functions.list.len && i < object->section_count; i++) {
		struct elf_section table = elf_section(object, i);

		for (size_t j = 0; elf_relocation(&table, j, &rela); j++) {
			struct elf_symbol symbol = elf_symbol(&symbols, ELF64_R_SYM(rela.r_info));
			const struct elf_symbol *to = &symbol,
						*from = function_at(&functions,
			                                            table.header.sh_info,
			                                            rela.r_offset);

			/* That is how an assembler names a static function. */
			if (symbol.type == STT_SECTION)
				to = function_at(
					&functions, symbol.section,
					processor_call_offset(object->header.e_machine, &rela));
			if (!from || !to)
				continue;

			struct functions **users = (void *)map_slot(&referrers, to->name);

			if (!*users)
				*users = NEW(struct functions);
			vec_push(&(*users)->list, *from);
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
