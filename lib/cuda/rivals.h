/* Finds the templates that host code knows by one symbol, though two shared libraries have them. */
#pragma once

#include "input/link.h"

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

/*
 * The kernels, or else the variables, that it registers under an earlier library's host symbol.
 * `owners` maps the earlier libraries' weak symbols to the first that has each, and gets its own.
 */
struct args rivals_taken_from_earlier(const struct object *library, bool kernels,
                                      struct map *owners);
