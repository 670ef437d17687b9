/* The symbols that a link has to export for the sake of device code, whatever its line hides. */
#pragma once

#include "select/device_side.h"

/*
 * Adds the symbol that tells Meson of a change to a library's device code, and exports those that
 * the additions ask for. A version script is swapped for a copy that has them. Reports a failure.
 */
bool exports_plan(const struct device_side *side, struct additions *additions,
                  struct host_changes *changes);
