/* Which functions of other objects a host object calls, rather than just takes the address of. */
#pragma once

#include "base/map.h"
#include "binary/elf.h"

/* Maps each name to itself. Calls through a pointer and in LTO IR do not show. */
struct map calls_read(const struct elf *object);
