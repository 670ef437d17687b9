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

static enum relocation_kind x86_64_kind(uint32_t type)
{
	switch (type) {
	case R_X86_64_PC32:
		return RELOCATION_PC_RELATIVE;
	case R_X86_64_32:
	case R_X86_64_32S:
		return RELOCATION_ABSOLUTE_32;
	case R_X86_64_TPOFF32:
		return RELOCATION_LOCAL_TLS;
	default:
		return RELOCATION_FINE;
	}
}

static enum relocation_kind aarch64_kind(uint32_t type)
{
	switch (type) {
	case R_AARCH64_ADR_PREL_PG_HI21:
	case R_AARCH64_ADR_PREL_LO21:
		return RELOCATION_PC_RELATIVE;
	case R_AARCH64_ABS32:
		return RELOCATION_ABSOLUTE_32;
	case R_AARCH64_TLSLE_ADD_TPREL_HI12:
		return RELOCATION_LOCAL_TLS;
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
