/* --emit-static-lib: an archive that holds its own device link. */
#pragma once

#include "cmdline/invocation.h"

/* Returns an exit status. */
int seal_run(const struct invocation *invocation);
