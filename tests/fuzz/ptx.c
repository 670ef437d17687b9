#include "fuzz.h"

#include "binary/ptx.h"

static void fuzz(struct span input)
{
	struct ptx_symbols symbols = ptx_parse(input);

	vec_each (symbol, &symbols)
		require(*symbol.name &&
		        memmem(input.data, input.size, symbol.name, strlen(symbol.name)));
}
