/* How the CUDA runtime is told a launch's grid. cuda/launches.c says what can go wrong with that.
 */
#pragma once

#include "runtime/stop.h"

#define HIDDEN __attribute__((visibility("hidden")))
#define NO_CONFIGURATION 52 /* cudaErrorMissingConfiguration */

struct dimensions {
	unsigned x, y, z;
};

/* The launching code calls the first, and then the kernel's host function calls the second. */
typedef unsigned push_configuration(struct dimensions grid, struct dimensions block,
                                    size_t shared_memory, void *stream);
typedef int pop_configuration(struct dimensions *grid, struct dimensions *block,
                              size_t *shared_memory, void *stream);
