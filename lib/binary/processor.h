/* All that depends on the host processor: x86-64 and AArch64, named by their e_machine. */
#pragma once

#include "base/span.h"

#include <elf.h>

/* The processor that rdcwrap was built for. */
uint16_t processor_native(void);

/* The other of the two. */
uint16_t processor_other(void);

/* Whether this build holds the code that goes into programs for that processor. */
bool processor_has_runtime(uint16_t machine);

#define NO_RUNTIME "this rdcwrap was built without its runtime for the link's processor"

/* What the tools call a processor. Every name is empty for an unknown one. */
struct processor_names {
	const char *plain;
	const char *triple;       /* also the name of Debian's multiarch folders */
	const char *emulation;    /* as the linker's -m starts */
	const char *nvlink;       /* its -cpu-arch */
	const char *cuda_targets; /* the folders under a toolkit's targets/, as nvcc prefers them */
};

struct processor_names processor_names(uint16_t machine);

/* How far .bss may lie beyond the 2 GiB that every other section has to fit in. */
uint64_t processor_extra_reach(uint16_t machine);

/* What makes code reach data beyond that. */
const char *processor_large_data_flag(uint16_t machine);

/* The largest page size that its kernels may have. */
uint32_t processor_page_size(uint16_t machine);

/* The relocation that fills in a 64-bit pointer, or 0 for an unknown processor. */
uint32_t processor_pointer_relocation(uint16_t machine);

/* The GNU property that says an object is fit for CET, or BTI and PAC; 0 if there is none. */
uint32_t processor_protection_property(uint16_t machine);

/* Its value: both processors have the forward edge in bit 0 and the backward edge in bit 1. */
#define PROCESSOR_FULL_PROTECTION 3

/* Whether a relocation of `code` is that of a direct call, or of a jump that ends a function. */
bool processor_relocates_call(uint16_t machine, const Elf64_Rela *rela, struct span code);

/* How far past its symbol a relocation leads, if that is of a call or takes an address. */
uint64_t processor_target_offset(uint16_t machine, const Elf64_Rela *rela);

/* A table of 64-bit slots, with a count for each. */
struct slot_loads {
	uint64_t address;
	size_t *counts, len;
};

/* Adds the instructions of `code` that read each slot. It may take others for such too. */
void processor_count_loads(uint16_t machine, struct span code, uint64_t address,
                           struct slot_loads *table);

/* How a relocation fares in a shared library. */
enum relocation_kind {
	RELOCATION_FINE,
	RELOCATION_PC_RELATIVE, /* only if its symbol cannot be preempted */
	RELOCATION_ABSOLUTE,    /* never */
	RELOCATION_LOCAL_TLS,   /* never */
};

enum relocation_kind processor_relocation_kind(uint16_t machine, uint32_t type);

/* Whether some of its linkers let those that never fit pass, and write a library that goes wrong.
 */
bool processor_has_lax_linkers(uint16_t machine);
