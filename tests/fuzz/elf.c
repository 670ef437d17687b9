/* An object that is edited can still be read. */
#include "fuzz.h"

#include "binary/calls.h"
#include "binary/cubin_symbols.h"
#include "binary/elf_versions.h"
#include "binary/elf_writer.h"
#include "host/lld_symbols.h"

static void fuzz(struct span input)
{
	struct elf elf, again;
	Elf64_Rela rela;

	if (elf_parse(input, &elf))
		return;

	struct elf_symbols table = elf_link_symbols(&elf);
	struct args needed = elf_dynamic_strings(&elf, DT_NEEDED);
	struct elf_versions versions = elf_versions(&elf);

	for (size_t i = 0; i < elf.section_count; i++) {
		struct elf_section section = elf_section(&elf, i);

		touch(section.data);
		touch(span_of_str(section.name));
		for (size_t j = 0; j < 64 && elf_relocation(&section, j, &rela); j++)
			touch(span_of_str(elf_symbol(&table, ELF64_R_SYM(rela.r_info)).name));
	}
	for (size_t i = 0; i < 64 && i < table.count; i++)
		if (elf_version(&versions, i).name)
			touch(span_of_str(elf_version(&versions, i).name));
	vec_each (name, &needed)
		touch(span_of_str(name));
	touch(elf_at_address(&elf, elf.header.e_entry));

	struct gpu_code code;

	calls_read(&elf);
	calls_referrers(&elf);
	calls_count_loads(&elf);
	require(!cubin_symbols(input, GPU_WITH_KERNELS, &code));
	vec_each (symbol, &code.symbols)
		vec_each (used, &symbol.uses)
			require(used < code.symbols.len);

	struct ld_symbols symbols = { 0 };

	ld_add_object(&symbols, "input", input);
	ld_add_library(&symbols, &elf, ld_needs_library(&symbols, &elf, false));
	ld_check_symbols(&symbols);

	struct elf_writer writer = elf_writer_edit(&elf);

	elf_writer_rename(&writer, ".data", ".data.renamed");
	elf_writer_rename(&writer, ".comment", NULL);
	if (input.size % 3)
		elf_writer_open_globals(&writer);
	elf_writer_symbol(&writer, "added", input.size % 2 ? STB_LOCAL : STB_GLOBAL,
	                  elf_writer_section(&writer, ".added", SHF_ALLOC, 8));

	struct pieces written = elf_writer_finish(&writer);
	struct span bytes = flatten(&written);

	require(!bytes.size || !elf_parse(bytes, &again));
}
