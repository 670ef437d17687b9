/* Finds the templates that host code knows by one symbol, though two shared libraries have them. */
#pragma once

#include "input/link.h"
#include "select/selection.h"

/* Host code names a kernel by a function, and the dynamic loader keeps only the first library's. */
struct rivalry {
	const struct object *first, *later;
	const char *kernel;
};

struct rivalries {
	VEC(struct rivalry) list;
};

/* The libraries are in the order in which they are loaded. Gives one kernel for each of them. */
struct rivalries rivals_find(const struct objects *libraries);

/* The cause and the remedy, to follow the later library's name. */
const char *rivalry_text(const struct rivalry *rivalry);

/* Names those among the link's libraries. */
void rivals_warn(const struct link *link);

/* For struct backend. */
void rivals_find_variables(const struct objects *libraries, struct common_variables *out);
