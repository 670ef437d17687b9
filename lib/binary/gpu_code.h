/* The symbols of a cubin or of PTX text, and what refers to what. */
#pragma once

#include "base/hash.h"
#include "base/str.h"

enum gpu_linkage {
	GPU_LOCAL,
	GPU_STRONG,
	GPU_WEAK,
	GPU_EXTERN
};

enum gpu_kind {
	GPU_OTHER, /* nothing that a link is concerned with */
	GPU_FUNCTION,
	GPU_KERNEL,
	GPU_VARIABLE,
	GPU_SHARED,  /* a __shared__ variable */
	GPU_LITERAL, /* numbers that the assembler set aside for one function */
};

/* An address in a variable's first value. */
struct gpu_pointer {
	uint64_t offset;
	size_t target; /* the index of a symbol */
	uint64_t addend;
};

/* What PTX says of a kernel's launches and registers. Each is 0 if it says nothing. */
struct gpu_bounds {
	uint64_t threads, blocks, registers;
};

struct gpu_symbol {
	const char *name;
	enum gpu_linkage linkage;
	enum gpu_kind kind;
	bool is_managed;
	bool is_used; /* by some code or value of the same module */
	uint64_t size;

	/*
	 * Of a function's code or a variable's first value, and the indexes of the symbols in that.
	 * The digest leaves their names out. A kernel has neither, unless GPU_WITH_KERNELS is
	 * asked.
	 */
	uint64_t digest;
	VEC(size_t) uses;

	/* The rest is only for GPU_WITH_KERNELS. A cubin and PTX give the first two alike. */
	uint64_t value; /* a digest of the numbers in the first value */
	VEC(struct gpu_pointer) pointers;
	struct gpu_bounds bounds;
};

/* Takes in the part of a first value that starts at `offset`. Zeros add nothing. */
static inline void gpu_add_to_value(struct gpu_symbol *variable, uint64_t offset, struct span bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		if (bytes.data[i])
			variable->value += hash_mix(offset + i, span_of(bytes.data + i, 1));
}

/* Kernels are most of the code, and few links need to know what is in them. */
enum gpu_depth {
	GPU_WITHOUT_KERNELS,
	GPU_WITH_KERNELS
};

struct gpu_code {
	VEC(struct gpu_symbol) symbols;
	uint64_t constant_bytes; /* of its __constant__ variables */
	bool uses_pointers;      /* it takes a function's address, or calls through one */
	bool is_incomplete;      /* it has references of a kind that the reader does not follow */
};
