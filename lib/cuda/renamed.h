/* Makes a copy of a module in which some C++ symbols have other names. */
#pragma once

#include "input/object.h"
#include "runtime/library.h"

struct renaming {
	struct args list;           /* the old names */
	struct map names;           /* the same */
	char tag[RENAMED_TAG_SIZE]; /* what each is to start with, in place of _Z */
};

/* Returns false if it had the name already. */
bool renaming_add(struct renaming *renaming, const char *name);

/* The module itself if it has none of the names. LTO IR cannot be changed, so a copy has none. */
const struct module *renamed_module(const struct renaming *renaming, const struct module *module);

/* The new names that such a copy registers, as struct takers_names has them. Else none. */
struct args renamed_registered(const struct module *module);
