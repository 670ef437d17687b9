/*
 * Takes the place of launch_callee.c in a file that may launch a kernel of a library which has
 * neither its CUDA runtime nor that check. Such a launch begins here and never ends, so the two are
 * counted, and the process fails if any is left over. This goes into users' programs: libc only.
 */
#include "runtime/launches.h"

#include <stdatomic.h>

static atomic_long unfinished;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
push_configuration __real___cudaPushCallConfiguration;
HIDDEN push_configuration __wrap___cudaPushCallConfiguration;

unsigned __wrap___cudaPushCallConfiguration(struct dimensions grid, struct dimensions block,
                                            size_t shared_memory, void *stream)
{
	unsigned status = __real___cudaPushCallConfiguration(grid, block, shared_memory, stream);

	unfinished += !status;
	return status;
}

int __wrap___cudaPopCallConfiguration(struct dimensions *grid, struct dimensions *block,
                                      size_t *shared_memory, void *stream)
{
	unfinished--;
	return checked_pop(grid, block, shared_memory, stream);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

__attribute__((destructor)) static void check_launches(void)
{
	if (unfinished > 0)
		stop("%s launched a library's kernel, which did not run, since they have a CUDA "
		     "runtime each; " ONE_RUNTIME,
		     own_name());
}
