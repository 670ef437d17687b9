#include "binary/processor.h"

#include <elf.h>

uint16_t processor_native(void)
{
#if defined(__x86_64__)
	return EM_X86_64;
#elif defined(__aarch64__)
	return EM_AARCH64;
#else
	return EM_NONE;
#endif
}

uint16_t processor_other(void)
{
	return processor_native() == EM_AARCH64 ? EM_X86_64 : EM_AARCH64;
}

bool processor_has_runtime(uint16_t machine)
{
#ifdef RDCWRAP_CROSS
	if (machine == processor_other())
		return true;
#endif
	return machine == processor_native();
}

struct processor_names processor_names(uint16_t machine)
{
	if (machine == EM_X86_64)
		return (struct processor_names){ .plain = "x86-64",
			                         .triple = "x86_64-linux-gnu",
			                         .emulation = "elf_x86_64",
			                         .nvlink = "X86_64",
			                         .cuda_targets = "x86_64-linux" };
	if (machine == EM_AARCH64)
		return (struct processor_names){ .plain = "AArch64",
			                         .triple = "aarch64-linux-gnu",
			                         .emulation = "aarch64",
			                         .nvlink = "AARCH64",
			                         .cuda_targets = "sbsa-linux aarch64-linux" };
	return (struct processor_names){
		.plain = "", .triple = "", .emulation = "", .nvlink = "", .cuda_targets = ""
	};
}

/* AArch64 code reaches 4 GiB, but its unwinding tables hold signed 32-bit offsets. */
uint64_t processor_extra_reach(uint16_t machine)
{
	return machine == EM_AARCH64 ? (uint64_t)1 << 31 : 0;
}

const char *processor_large_data_flag(uint16_t machine)
{
	return machine == EM_AARCH64 ? "-mcmodel=large -fno-pic" : "-mcmodel=medium";
}

uint32_t processor_page_size(uint16_t machine)
{
	return machine == EM_X86_64 ? 4096 : 65536;
}

uint32_t processor_pointer_relocation(uint16_t machine)
{
	return machine == EM_X86_64 ? R_X86_64_64 : machine == EM_AARCH64 ? R_AARCH64_ABS64 : 0;
}

uint32_t processor_protection_property(uint16_t machine)
{
	if (machine == EM_X86_64)
		return GNU_PROPERTY_X86_FEATURE_1_AND;
	return machine == EM_AARCH64 ? GNU_PROPERTY_AARCH64_FEATURE_1_AND : 0;
}

static bool is_x86_64_call(struct span code, uint64_t at)
{
	return at < code.size && (code.data[at] == 0xe8 || code.data[at] == 0xe9);
}

bool processor_relocates_call(uint16_t machine, const Elf64_Rela *rela, struct span code)
{
	uint32_t type = ELF64_R_TYPE(rela->r_info);

	if (machine == EM_AARCH64)
		return type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26;
	return machine == EM_X86_64 &&
	       (type == R_X86_64_PLT32 ||
	        (type == R_X86_64_PC32 && is_x86_64_call(code, rela->r_offset - 1)));
}

uint64_t processor_call_bias(uint16_t machine)
{
	return machine == EM_X86_64 ? 4 : 0;
}

/* An instruction that awaits a relocation has a distance of 0. */
bool processor_call_target(uint16_t machine, struct span code, uint64_t at, uint64_t *target)
{
	int32_t word;

	if (machine == EM_X86_64 && is_x86_64_call(code, at) &&
	    span_read(code, at + 1, &word, sizeof(word))) {
		*target = at + 1 + sizeof(word) + (uint64_t)word;
		return word;
	}

	/* B and BL have a signed count of words in their low 26 bits. */
	if (machine != EM_AARCH64 || at % 4 || !span_read(code, at, &word, sizeof(word)) ||
	    (word & 0x7c000000) != 0x14000000)
		return false;
	*target = at + (uint64_t)((word & 0x1ffffff) - (word & 0x2000000)) * 4;
	return *target != at;
}

static enum relocation_kind x86_64_kind(uint32_t type)
{
	switch (type) {
	case R_X86_64_PC32:
		return RELOCATION_PC_RELATIVE;
	case R_X86_64_32:
	case R_X86_64_32S:
		return RELOCATION_ABSOLUTE;
	case R_X86_64_TPOFF32:
		return RELOCATION_LOCAL_TLS;
	default:
		return RELOCATION_FINE;
	}
}

static enum relocation_kind aarch64_kind(uint32_t type)
{
	if (type >= R_AARCH64_TLSLE_MOVW_TPREL_G2 && type <= R_AARCH64_TLSLE_LDST64_TPREL_LO12_NC)
		return RELOCATION_LOCAL_TLS;
	if (type >= R_AARCH64_MOVW_UABS_G0 && type <= R_AARCH64_MOVW_SABS_G2)
		return RELOCATION_ABSOLUTE;
	switch (type) {
	case R_AARCH64_ADR_PREL_PG_HI21:
	case R_AARCH64_ADR_PREL_PG_HI21_NC:
	case R_AARCH64_ADR_PREL_LO21:
	case R_AARCH64_LD_PREL_LO19:
	case R_AARCH64_PREL32:
	case R_AARCH64_PREL64:
		return RELOCATION_PC_RELATIVE;
	case R_AARCH64_ABS32:
		return RELOCATION_ABSOLUTE;
	default:
		return RELOCATION_FINE;
	}
}

enum relocation_kind processor_relocation_kind(uint16_t machine, uint32_t type)
{
	if (machine == EM_X86_64)
		return x86_64_kind(type);
	return machine == EM_AARCH64 ? aarch64_kind(type) : RELOCATION_FINE;
}

/* GNU ld 2.40 takes a program's thread-local variables, and mold 1.10 absolute addresses. */
bool processor_has_lax_linkers(uint16_t machine)
{
	return machine == EM_AARCH64;
}
