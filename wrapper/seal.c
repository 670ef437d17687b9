#include "seal.h"

#include "compile.h"

int seal_run(const struct invocation *invocation)
{
	return compile_run(invocation);
}
