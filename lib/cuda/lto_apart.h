/* Makes PTX of each file's LTO IR by itself, so that one file's is never merged with another's. */
#pragma once

#include "cuda/unit_options.h"
#include "job/job.h"

/*
 * `files` has, by module, the library that it counts as part of, or NULL for the link's own code.
 *
 * Maps each arch of LTO to the struct groups in which a module of PTX stands for each file's IR.
 * What it ran for that is added to `jobs`. If one of those failed, or in a dry run, the map stays
 * empty. Reports any other failure.
 */
bool lto_apart_compile(const struct link *link, const struct unit_options *options,
                       const struct groups *groups, const struct slots *files, struct jobs *jobs,
                       struct map *out);
