/* Puts functions of ours in front of the CUDA runtime's, by the linker's --wrap. */
#pragma once

#include "input/additions.h"
#include "input/link.h"

/* Whether the line has a --wrap of its own for the function. */
bool wrappers_taken_by_user(const struct link *link, const char *function);

/* Adds one of lib/runtime's objects under that name, and wraps whatever it has a wrapper for. */
bool wrappers_add(const struct link *link, const char *name, struct span object,
                  struct additions *out);
