/* LTO IR is in a format of NVIDIA's own. This has nvlink turn it into PTX, which can be read. */
#pragma once

#include "cuda/toolkit.h"
#include "input/link.h"

/* Lets ir_as_ptx answer for this link, if its code has to be compared with another file's. */
void ir_open(const struct link *link);

/*
 * PTX that says what the IR does, with as little optimisation as the toolkit allows. NULL if the
 * link has no need of that, or nvlink cannot give it. The first call for a code may run nvlink, so
 * it must be made on the main thread.
 */
const struct code *ir_as_ptx(const struct module *module, const struct code *ir);

/* Whether that PTX has every function of the IR, even those that must be inlined. */
bool ir_shows_every_function(const struct toolkit *toolkit);
