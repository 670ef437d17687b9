/* The device symbols that no module has to define. */
#pragma once

#include <stdbool.h>

/* Whether the driver supplies it. */
bool cuda_is_system_call(const char *symbol);

/* The same, or the toolkit does. */
bool cuda_is_builtin(const char *symbol);
