#include "binary/pointer.h"

const unsigned char *elf_pointee(const struct elf *elf, const struct elf_section *holder,
                                 uint64_t offset)
{
	bool linked = elf->header.e_type != ET_REL;
	struct elf_symbols table = elf_symbols(elf, SHT_SYMTAB);
	uint64_t address = 0;
	Elf64_Rela rela;

	span_read(holder->data, offset, &address, sizeof(address));
	for (size_t i = 1; i < elf->section_count && !address; i++) {
		struct elf_section section = elf_section(elf, i);

		if (linked ? !(section.header.sh_flags & SHF_ALLOC)
		           : section.header.sh_info != holder->index)
			continue;
		for (size_t j = 0; elf_relocation(&section, j, &rela); j++) {
			if (rela.r_offset != (linked ? holder->header.sh_addr : 0) + offset)
				continue;

			struct elf_symbol symbol = elf_symbol(&table, ELF64_R_SYM(rela.r_info));

			address = (uint64_t)rela.r_addend;
			if (!linked)
				return span_after(elf_section(elf, symbol.section).data,
				                  symbol.value + address)
				        .data;
		}
	}
	return linked ? elf_at_address(elf, address).data : NULL;
}
