#include "binary/processor.h"

#include "base/arena.h"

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

/* The two bytes before a relocation tell a call or a jump from a load of the address. */
static bool x86_64_relocates_call(const Elf64_Rela *rela, struct span code)
{
	uint8_t before[2] = { 0 };

	span_read(code, rela->r_offset - sizeof(before), before, sizeof(before));
	switch (ELF64_R_TYPE(rela->r_info)) {
	case R_X86_64_PLT32:
		return true;
	case R_X86_64_PC32:
		return before[1] == 0xe8 || before[1] == 0xe9;
	case R_X86_64_GOTPCREL: /* as under -fno-plt */
	case R_X86_64_GOTPCRELX:
		return before[0] == 0xff && (before[1] == 0x15 || before[1] == 0x25);
	default:
		return false;
	}
}

bool processor_relocates_call(uint16_t machine, const Elf64_Rela *rela, struct span code)
{
	uint32_t type = ELF64_R_TYPE(rela->r_info);

	if (machine == EM_AARCH64)
		return type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26;
	return machine == EM_X86_64 && x86_64_relocates_call(rela, code);
}

/* x86-64 counts a distance from the end of the instruction. */
uint64_t processor_target_offset(uint16_t machine, const Elf64_Rela *rela)
{
	uint32_t type = ELF64_R_TYPE(rela->r_info);
	bool is_distance =
		machine == EM_X86_64 && (type == R_X86_64_PC32 || type == R_X86_64_PLT32);

	return (uint64_t)rela->r_addend + (is_distance ? sizeof(int32_t) : 0);
}

/* Such an instruction ends in a byte that says "relative to the next one", and the distance. */
static void x86_64_count_loads(struct span code, uint64_t address, struct slot_loads *table)
{
	int32_t distance;

	for (size_t at = 1; span_read(code, at, &distance, sizeof(distance)); at++) {
		uint64_t offset =
			address + at + sizeof(distance) + (uint64_t)distance - table->address;

		if (offset / 8 < table->len && !(offset % 8) && (code.data[at - 1] & 0xc7) == 0x05)
			table->counts[offset / 8]++;
	}
}

/*
 * `ldr` has only the offset from a page that some earlier instruction chose, so it counts for that
 * slot of every page, unless it reads the stack.
 */
static void aarch64_count_loads(struct span code, struct slot_loads *table)
{
	size_t in_page[4096 / 8] = { 0 };
	uint32_t word;

	for (size_t at = 0; span_read(code, at, &word, sizeof(word)); at += sizeof(word))
		if ((word & 0xffc00000) == 0xf9400000 && (word >> 5 & 31) != 31)
			in_page[(word >> 10) % COUNT(in_page)]++;
	for (size_t i = 0; i < table->len; i++)
		table->counts[i] += in_page[(table->address / 8 + i) % COUNT(in_page)];
}

void processor_count_loads(uint16_t machine, struct span code, uint64_t address,
                           struct slot_loads *table)
{
	if (machine == EM_X86_64)
		x86_64_count_loads(code, address, table);
	else if (machine == EM_AARCH64)
		aarch64_count_loads(code, table);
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
