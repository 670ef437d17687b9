/*
 * Gives each file of an image its own host symbol for a variable that cuda/apart.c has renamed.
 * This goes into users' programs: libc only.
 *
 * Host code names a device variable to the CUDA runtime by the address of a host symbol. CUDA 13
 * hides that symbol. An older one exports it, so the dynamic loader gives all files the first
 * one's, and the runtime would know two variables by one address. So before a file registers
 * anything, its references to such a symbol are pointed back at its own, as if it had been hidden.
 */
#include "runtime/stop.h"

#include <stdlib.h>
#include <sys/mman.h>

host_symbols_binder rdcwrap_bind_host_symbols;

/* The dynamic loader has made most of the references read-only, in whole pages. */
static void protect(const struct dl_phdr_info *file, int protection)
{
	uintptr_t mask = ~((uintptr_t)sysconf(_SC_PAGESIZE) - 1);

	for (const Elf64_Phdr *p = file->dlpi_phdr; p < file->dlpi_phdr + file->dlpi_phnum; p++) {
		uintptr_t start = (file->dlpi_addr + p->p_vaddr) & mask,
			  end = (file->dlpi_addr + p->p_vaddr + p->p_memsz) & mask;

		if (p->p_type == PT_GNU_RELRO && mprotect((void *)start, end - start, protection))
			stop("%s cannot be given its own device variables: %s; hide their "
			     "names with a version script",
			     path_of(file), strerror(errno));
	}
}

void rdcwrap_bind_host_symbols(const void *in_file, const char *const *names, uint64_t count)
{
	static struct dl_phdr_info last; /* a library's modules register one after another */
	struct dl_phdr_info file = file_at(in_file);

	if (file.dlpi_phdr == last.dlpi_phdr && file.dlpi_adds == last.dlpi_adds)
		return;
	last = file;

	const Elf64_Rela *relocations = dynamic_address(&file, DT_RELA);
	const Elf64_Sym *symbols = dynamic_address(&file, DT_SYMTAB);
	const char *strings = dynamic_address(&file, DT_STRTAB);
	uint64_t relocation_count = dynamic_value(&file, DT_RELASZ) / sizeof(*relocations);
	bool is_writable = false;

	for (uint64_t i = 0; i < relocation_count; i++) {
		const Elf64_Rela *rela = &relocations[i];
		const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(rela->r_info)];
		const char *name = strings + symbol->st_name;

		/* A copy relocation fills in the variable itself, and is no reference to it. */
		if (!symbol->st_shndx || ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT ||
		    rela->r_offset == symbol->st_value ||
		    !bsearch(&name, names, count, sizeof(*names), compare_names))
			continue;

		uintptr_t own = file.dlpi_addr + symbol->st_value + (uintptr_t)rela->r_addend;

		if (!is_writable)
			protect(&file, PROT_READ | PROT_WRITE);
		is_writable = true;
		memcpy((void *)(file.dlpi_addr + rela->r_offset), &own, sizeof(own));
	}
	if (is_writable)
		protect(&file, PROT_READ);
}
