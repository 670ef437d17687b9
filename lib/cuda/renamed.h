/* Makes a copy of a module in which some C++ symbols have other names. */
#pragma once

#include "runtime/library.h"
#include "select/selection.h"

#define MANGLED "_Z"

struct renaming {
	struct map names;           /* the old ones */
	char tag[RENAMED_TAG_SIZE]; /* what each is to start with, in place of MANGLED */
};

/* NULL if the module has none of the names, or only LTO IR for one of the unit's archs. */
const struct module *renamed_module(const struct renaming *renaming, const struct unit *unit,
                                    const struct module *module);

/* The new names of such a copy's kernels, as struct takers_names has them. Else none. */
struct args renamed_kernels(const struct module *module);
