/* Chooses the options with which a unit is linked. */
#pragma once

#include "cuda/toolkit.h"
#include "select/selection.h"

struct unit_options {
	const struct toolkit *plain, *lto; /* for the archs that are linked without and with LTO */
	struct args lto_archs;
	struct args recorded; /* for a link that replaces this one */
};

/*
 * The line's own, those of the earlier links that the unit replaces, and those that the objects
 * show it should have had. Reports a failure.
 */
bool unit_options_choose(const struct link *link, const struct unit *unit,
                         struct unit_options *out);

/* The LTO IR that the link takes from the module, or NULL. The device runtime's does not count. */
const struct code *unit_options_ir(const struct unit_options *options, const struct module *module,
                                   const char *arch);
