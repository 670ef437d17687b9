#include "fuzz.h"

#include "binary/bitcode.h"
#include "binary/offload.h"

static void fuzz(struct span input)
{
	struct bitcode bitcode = { 0 };
	struct span constants;

	if (!bitcode_parse(input, &bitcode))
		vec_each (symbol, &bitcode.symbols)
			touch(span_of_str(symbol.name));
	if (!bitcode_constants(input, OFFLOAD_MAGIC, &constants))
		touch(constants);
}
