#include "binary/calls.h"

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
