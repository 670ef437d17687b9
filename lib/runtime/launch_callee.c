/*
 * Stops the process when one of this file's kernels is launched through another CUDA runtime,
 * where the launch would do nothing. This goes into users' programs: libc only.
 */
#include "runtime/launches.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
typedef int pop_configuration(struct dimensions *grid, struct dimensions *block,
                              size_t *shared_memory, void *stream);
pop_configuration __real___cudaPopCallConfiguration;
HIDDEN pop_configuration __wrap___cudaPopCallConfiguration;

int __wrap___cudaPopCallConfiguration(struct dimensions *grid, struct dimensions *block,
                                      size_t *shared_memory, void *stream)
{
	int status = __real___cudaPopCallConfiguration(grid, block, shared_memory, stream);

	if (status == NO_CONFIGURATION)
		stop("a kernel of %s cannot be launched from another file, since they have a CUDA "
		     "runtime each; " ONE_RUNTIME,
		     own_name());
	return status;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
