/* All that depends on the host processor: x86-64 and AArch64, named by their e_machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The processor that rdcwrap, and so its runtime, was built for. */
uint16_t processor_native(void);

/* What CUDA's targets/ folder and Debian's multiarch folders call it. */
#if defined(__aarch64__)
#define PROCESSOR_CUDA_TARGET "sbsa-linux"
#define PROCESSOR_MULTIARCH "aarch64-linux-gnu"
#else
#define PROCESSOR_CUDA_TARGET "x86_64-linux"
#define PROCESSOR_MULTIARCH "x86_64-linux-gnu"
#endif

/* The largest page size that its kernels may have. */
uint32_t processor_page_size(uint16_t machine);

/* The relocation that fills in a 64-bit pointer, or 0 for an unknown processor. */
uint32_t processor_pointer_relocation(uint16_t machine);

/* The GNU property that says an object is fit for CET, or BTI and PAC; 0 if there is none. */
uint32_t processor_protection_property(uint16_t machine);

/* Its value: both processors have the forward edge in bit 0 and the backward edge in bit 1. */
#define PROCESSOR_FULL_PROTECTION 3

/* How a relocation fares in a shared library. */
enum relocation_kind {
	RELOCATION_FINE,
	RELOCATION_PC_RELATIVE, /* only if its symbol cannot be preempted */
	RELOCATION_ABSOLUTE_32, /* never */
	RELOCATION_LOCAL_TLS,   /* never */
};

enum relocation_kind processor_relocation_kind(uint16_t machine, uint32_t type);
