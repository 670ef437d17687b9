/* The weak symbols that the files of one image have for one arch, and what each copy of one does.
 */
#pragma once

#include "binary/gpu_code.h"
#include "input/object.h"

struct holder; /* a file, or whatever else is to count as one: see cuda/apart.c */

/* A holder's definition of a symbol that is weak in some. */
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
	VEC(struct copy) list; /* the weak ones, one for each holder */
	struct copy strong;    /* its holder is NULL if there is none */
	bool is_contested;
};

struct census {
	struct map copies;     /* name -> struct copies */
	struct args contested; /* the weak names that several holders define */
	struct slots read;     /* by module */
};

enum likeness {
	LIKENESS_SURE,
	LIKENESS_DOUBTFUL, /* so two copies are safer, though one may well do */
	LIKENESS_NONE,
};

/* Counts what that code of the module defines. A holder's modules must come one after another. */
void census_add(struct census *census, struct copy copy);

/* NULL if the code is damaged. */
const struct gpu_symbol *census_symbol(struct census *census, const struct copy *copy,
                                       const char *name);

/* Whether it is meant to exist once. Virtual tables and the compiler's constants go with the code.
 */
bool census_is_variable(const struct gpu_symbol *symbol);

/* Those variables among the symbol itself and all that it reaches in its module. */
struct args census_variables(struct census *census, const struct copy *copy, const char *name);

/* Whether `one` could stand for `other`. Of such a variable there is never a doubt. */
enum likeness census_compare(struct census *census, const struct copy *one,
                             const struct copy *other, const char *name);
