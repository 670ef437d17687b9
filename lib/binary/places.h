/* Finds the symbol that lies around an offset in a section, such as that of a relocation. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

struct place {
	uint64_t section, start, size;
	size_t symbol; /* its index */
};

struct places {
	struct place *items;
	size_t len, cap;
};

void places_sort(struct places *places);

/* NULL if there is none. */
const struct place *places_find(const struct places *sorted, uint64_t section, uint64_t offset);

/* That one and all that start where it does, such as the two names of a constructor. */
struct places places_find_all(const struct places *sorted, uint64_t section, uint64_t offset);
