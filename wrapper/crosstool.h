/* rdcwrap-cc and rdcwrap-c++: host drivers that can be the one compiler of a Bazel toolchain. */
#pragma once

#include "cmdline/invocation.h"

/* Finds the host driver and parses the line, which may be a crosstool's. Reports a failure. */
bool crosstool_resolve(struct invocation *invocation);
