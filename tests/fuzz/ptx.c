#include "fuzz.h"

#include "binary/ptx.h"

static void fuzz(struct span input)
{
	struct gpu_code code = ptx_parse(input, GPU_WITH_KERNELS);

	vec_each (symbol, &code.symbols) {
		require(*symbol.name &&
		        memmem(input.data, input.size, symbol.name, strlen(symbol.name)));
		vec_each (used, &symbol.uses)
			require(used < code.symbols.len);
		vec_each (pointer, &symbol.pointers)
			require(pointer.target < code.symbols.len);
	}
}
