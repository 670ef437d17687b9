/* Finds the variables that two shared libraries have a copy of each, while host code sees one. */
#pragma once

#include "select/selection.h"

/* For struct backend. */
void common_variables_find(const struct objects *libraries, const struct map *named,
                           struct common_variables *out);
