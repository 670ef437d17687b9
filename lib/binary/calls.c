#include "binary/calls.h"

#include "binary/places.h"
#include "binary/processor.h"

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

static struct places places_of(const struct elf_symbols *symbols)
{
	struct places places = { 0 };

	for (size_t i = 1; i < symbols->count; i++) {
		struct elf_symbol symbol = elf_symbol(symbols, i);

		if (symbol.size)
			vec_push(&places,
			         (struct place){ symbol.section, symbol.value, symbol.size, i });
	}
	places_sort(&places);
	return places;
}

static void add_referrers(struct map *referrers, const struct elf_symbols *symbols, size_t target,
                          const struct places *from)
{
	struct definitions **known = (void *)map_slot(referrers, elf_symbol(symbols, target).name);

	if (!*known)
		*known = NEW(struct definitions);
	vec_each (place, from)
		vec_push(&(*known)->list, elf_symbol(symbols, place.symbol));
}

struct map calls_referrers(const struct elf *object)
{
	struct elf_symbols symbols = elf_link_symbols(object);
	struct places all = places_of(&symbols);
	struct map referrers = { 0 };
	Elf64_Rela rela;

	for (size_t i = 1; i < object->section_count; i++) {
		struct elf_section table = elf_section(object, i);

		for (size_t j = 0; elf_relocation(&table, j, &rela); j++) {
			struct elf_symbol symbol = elf_symbol(&symbols, ELF64_R_SYM(rela.r_info));
			struct places from =
				places_find_all(&all, table.header.sh_info, rela.r_offset);

			if (symbol.type != STT_SECTION) {
				add_referrers(&referrers, &symbols, ELF64_R_SYM(rela.r_info),
				              &from);
				continue;
			}

			/* An assembler names what is static by its place in a section. */
			uint64_t offset = processor_target_offset(object->header.e_machine, &rela);
			struct places to = places_find_all(&all, symbol.section, offset);

			vec_each (target, &to)
				add_referrers(&referrers, &symbols, target.symbol, &from);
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
