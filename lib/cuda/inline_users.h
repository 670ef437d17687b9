/* Finds host code that would mean another file's variable, after cuda/apart.h has renamed one. */
#pragma once

#include "binary/elf_writer.h"
#include "input/object.h"

/* Two files of an image that have other first values for some variables. */
struct disagreement {
	struct objects first;       /* a library, or the output's own objects with device code */
	const struct object *later; /* a library that is loaded after that */

	struct args names;    /* those variables, and the kernel templates that use them */
	struct map variables; /* one of the names -> the variable that it is or uses */
};

/* Fails if the later one's host code would reach one of the names by way of the first's. */
bool inline_users_check(const struct disagreement *files);

/* Adds what that needs to know of a shared library that is linked with these modules. */
void inline_users_record(const struct modules *modules, struct elf_writer *writer);
