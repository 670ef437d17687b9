/* All that depends on the host processor: x86-64 and AArch64, named by their e_machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The processor that rdcwrap, and so its runtime, was built for. */
uint16_t processor_native(void);

/* The relocation that fills in a 64-bit pointer, or 0 for an unknown processor. */
uint32_t processor_pointer_relocation(uint16_t machine);

/* The relocation that adds a library's load address to a pointer. */
uint32_t processor_relative_relocation(uint16_t machine);

/* How a relocation fares in a shared library. */
enum relocation_kind {
	RELOCATION_FINE,
	RELOCATION_PC_RELATIVE, /* only if its symbol cannot be preempted */
	RELOCATION_ABSOLUTE_32, /* never */
	RELOCATION_LOCAL_TLS,   /* never */
};

enum relocation_kind processor_relocation_kind(uint16_t machine, uint32_t type);
