/*
 * Has the link's objects call functions of ours in place of others. Unlike --wrap, this gives a
 * program no symbol that could take the place of a library's own wrapper.
 */
#pragma once

#include "select/device_side.h"

/* For the stand-ins of the additions. Reports a failure. */
bool stand_ins_apply(const struct device_side *side, const struct additions *additions,
                     struct edits *edits);
