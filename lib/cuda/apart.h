/* Lets the files of one image each keep their own code for a template or an inline function. */
#pragma once

#include "select/selection.h"

/*
 * Gives the unit's groups, in which a library's module that needs other names is replaced by a copy
 * that has them. Reports a kernel that cannot be kept apart.
 */
bool apart_rename(const struct link *link, const struct unit *unit, struct groups *groups);
