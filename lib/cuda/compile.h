/* Compiling with nvcc, from its own syntax or from gcc's. */
#pragma once

#include "cmdline/invocation.h"

bool cuda_compiles(const struct invocation *invocation, const struct item *source);
bool cuda_compile_command(struct compile *compile, struct command *out);

/* The flags that reach the host compiler, one way or another. */
struct args cuda_host_flags(const struct line *line);

/* The folders of the headers that nvcc adds to every compile, as it spells them; or none. */
struct args cuda_header_dirs(const struct invocation *invocation);
