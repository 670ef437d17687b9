/* Keeps the launch of a kernel that has another CUDA runtime from silently doing nothing. */
#pragma once

#include "select/device_side.h"

#define LAUNCH "__cudaPushCallConfiguration"

/* Whether the output has kernels of its own. */
bool launches_has_kernels(const struct device_side *side);

/*
 * Has the output stop the process when such a launch reaches one of them. With `as_caller` it also
 * looks for launches of its own that were lost, for the sake of a library that would not.
 */
bool launches_guard(const struct device_side *side, bool as_caller, struct additions *out);
