/* How many registers a device function may use, given the kernels that may call it. */
#pragma once

#include "base/span.h"

#define CUDA_MOST_REGISTERS 255

/*
 * The least that any kernel of the PTX is held to, of those that call a function. `usual` is the
 * limit of a kernel that has no bounds of its own.
 */
unsigned registers_of_callers(struct span ptx, unsigned usual);
