/* How the CUDA runtime is told a launch's grid. cuda/launches.c says what can go wrong with that.
 */
#pragma once

#include "runtime/stop.h"

#define NO_CONFIGURATION 52 /* cudaErrorMissingConfiguration */

struct dimensions {
	unsigned x, y, z;
};

/* The launching code calls the first, and then the kernel's host function calls the second. */
typedef unsigned push_configuration(struct dimensions grid, struct dimensions block,
                                    size_t shared_memory, void *stream);
typedef int pop_configuration(struct dimensions *grid, struct dimensions *block,
                              size_t *shared_memory, void *stream);

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
pop_configuration __real___cudaPopCallConfiguration;
HIDDEN pop_configuration __wrap___cudaPopCallConfiguration;
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static inline int checked_pop(struct dimensions *grid, struct dimensions *block,
                              size_t *shared_memory, void *stream)
{
	int status = __real___cudaPopCallConfiguration(grid, block, shared_memory, stream);

	if (status == NO_CONFIGURATION)
		stop("a kernel of %s cannot be launched from another file, since they have a CUDA "
		     "runtime each; " ONE_RUNTIME,
		     own_name());
	return status;
}
