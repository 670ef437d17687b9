/* Makes a copy of a module in which some C++ symbols have other names. */
#pragma once

#include "input/object.h"
#include "runtime/library.h"

#define MANGLED "_Z"

struct renaming {
	struct args list; /* the old names, which are mangled */
	struct map tags;  /* name -> the RENAMED_TAG_SIZE bytes that are to replace MANGLED */
};

/* The tag need not be filled in yet. */
void renaming_add(struct renaming *renaming, const char *name, const char *tag);

/* The module itself if it has none of the names. LTO IR cannot be changed, so a copy has none. */
const struct module *renamed_module(const struct renaming *renaming, const struct module *module);

bool renamed_is_copy(const struct module *module);

/* Whether the module is such a copy, and its host code has to register one of the new names. */
bool renamed_is_registered(const struct module *module);

/* Appends what those names were before. */
void renamed_list_old_names(const struct module *module, struct args *out);

/* The names that a library's build of the module may spell otherwise, for struct takers_names. */
struct args renamed_for_libraries(const struct module *module);
