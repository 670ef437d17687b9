/*
 * Stops the process when one of this file's kernels is launched through another CUDA runtime,
 * where the launch would do nothing. This goes into users' programs: libc only.
 */
#include "runtime/launches.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __wrap___cudaPopCallConfiguration(struct dimensions *grid, struct dimensions *block,
                                      size_t *shared_memory, void *stream)
{
	return checked_pop(grid, block, shared_memory, stream);
}
