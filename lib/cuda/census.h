/* The weak symbols that the files of one image have for one arch, and what each copy of one does.
 */
#pragma once

#include "input/object.h"

#define MANGLED "_Z"

struct holder; /* a file, or whatever else is to count as one: see cuda/apart.c */

/* A holder's definition of a weak symbol. */
struct copy {
	struct holder *holder;
	const struct module *module;
	const struct code *code; /* machine code or PTX */
	enum origin_of_code {
		CODE_AS_COMPILED,
		CODE_READ_FROM_IR,
		CODE_MADE_BY_LTO
	} origin;
};

struct copies {
	VEC(struct copy) list; /* one for each holder */
	bool is_overridden;    /* by a strong definition, which all are meant to use */
};

struct census {
	struct map copies;     /* name -> struct copies */
	struct args contested; /* the names that several holders have */
	struct slots read;     /* by module */
};

/* Of a symbol, and of all that it reaches and that its holder has a copy of. */
struct behaviour {
	bool is_known, is_kernel;
	uint64_t digest;

	/* It reaches a static variable with a first value, which is either a table or a state. */
	bool has_static_data;

	/* A template's variable, or a static one of an inline function, is meant to exist once. */
	bool is_variable;
	uint64_t value; /* a digest of its size and first value that any kind of code has alike */
};

/* Counts what that code of the module defines. A holder's modules must come one after another. */
void census_add(struct census *census, struct copy copy);

struct behaviour census_behaviour(struct census *census, const struct copy *copy, const char *name);
