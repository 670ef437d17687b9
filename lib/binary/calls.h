/* What host code refers to, as far as relocations and a glance at the instructions tell. */
#pragma once

#include "base/map.h"
#include "binary/elf.h"

/*
 * The functions that an object calls, rather than just takes the address of. Maps each name to
 * itself. Calls through a pointer and in LTO IR do not show.
 */
struct map calls_read(const struct elf *object);

struct definitions {
	VEC(struct elf_symbol) list;
};

/*
 * Maps each name to the struct definitions of the functions and data that refer to it. A call
 * within one section may have no relocation, and then does not show.
 */
struct map calls_referrers(const struct elf *object);

/*
 * Maps a shared library's symbols to a size_t: how many of its instructions may load the address.
 * It has none that the dynamic loader does not look up, nor any whose address is also in its data.
 */
struct map calls_count_loads(const struct elf *library);
