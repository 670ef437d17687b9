#include "cuda/registers.h"

#include "binary/ptx.h"
#include "cuda/builtins.h"

/* A multiprocessor deals its warps out to four quarters, and registers to threads in eights. */
#define WARP_SIZE 32
#define QUARTERS 4
#define REGISTERS_IN_QUARTER 16384
#define REGISTER_STEP 8

#define FEWEST_REGISTERS 24 /* that the calling convention allows */

static uint64_t limit_of(struct gpu_bounds bounds, unsigned usual)
{
	uint64_t warps = align_up(bounds.threads, WARP_SIZE) / WARP_SIZE *
	                 (bounds.blocks ? bounds.blocks : 1);
	uint64_t threads = align_up(warps, QUARTERS) / QUARTERS * WARP_SIZE;

	if (bounds.registers)
		return bounds.registers;
	return threads ? REGISTERS_IN_QUARTER / threads / REGISTER_STEP * REGISTER_STEP : usual;
}

static bool makes_calls(const struct gpu_code *code, const struct gpu_symbol *kernel)
{
	vec_each (used, &kernel->uses)
		if (code->symbols.items[used].kind == GPU_FUNCTION &&
		    !cuda_is_system_call(code->symbols.items[used].name))
			return true;
	return code->uses_pointers;
}

unsigned registers_of_callers(struct span ptx, unsigned usual)
{
	struct gpu_code code = ptx_parse(ptx, GPU_WITH_KERNELS);
	uint64_t least = CUDA_MOST_REGISTERS;

	vec_each (symbol, &code.symbols)
		if (symbol.kind == GPU_KERNEL && symbol.linkage != GPU_EXTERN &&
		    limit_of(symbol.bounds, usual) < least && makes_calls(&code, &symbol))
			least = limit_of(symbol.bounds, usual);
	return least < FEWEST_REGISTERS ? FEWEST_REGISTERS : (unsigned)least;
}
