/* Finds host code that would mean another file's variable, where cuda/apart.h gives each its own.
 */
#pragma once

#include "binary/elf_writer.h"
#include "input/object.h"

/* Two files of an image that do not agree on some templates. */
struct disagreement {
	struct objects first;       /* a library, or the output's own objects with device code */
	const struct object *later; /* a library that is loaded after that */
	struct args variables;      /* which host code knows of, and whose first values differ */
	struct map kernels;         /* whose code differs */
};

/* Fails if the later one's host code would run a function of the first's that uses the variables.
 */
bool inline_users_check(const struct disagreement *files);

/* Adds what that needs to know of a shared library that is linked with these modules. */
void inline_users_record(const struct modules *modules, struct elf_writer *writer);
