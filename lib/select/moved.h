/* Copies of one module that have different ids, as when its source is compiled in two folders. */
#pragma once

#include "select/graph.h"
#include "select/selection.h"

struct moved_pair {
	const struct module *first, *later;
	const char *variable; /* one that the module has, or NULL */
};

struct moved_pairs {
	VEC(struct moved_pair) list;
};

/* Pairs each such copy among the modules with the first one. */
struct moved_pairs moved_among(const struct modules *modules);

/*
 * Gives a library's copy the id and code of the other, where there must be only one. Returns
 * whether it did that to any, in which case the modules have to be selected again.
 */
bool moved_unite(const struct link *link, const struct selection *selection);

/* Why the two must not stay two, or NULL. */
const char *moved_conflict(const struct moved_pair *pair);

/* Refuses a link in which host code would mix up the variables of copies that stay two. */
bool moved_check(const struct link *link, const struct selection *selection);
