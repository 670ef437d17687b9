/* Finds the symbol that a place in an ELF file is part of. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

/* An array's items must start with one. */
struct place {
	uint64_t section, start, size;
};

/* For qsort. */
static inline int place_compare(const void *a, const void *b)
{
	const struct place *x = a, *y = b;

	if (x->section != y->section)
		return x->section < y->section ? -1 : 1;
	return (x->start > y->start) - (x->start < y->start);
}

/* The same, but 0 wherever the first starts inside the second. */
static inline int place_compare_around(const void *point, const void *around)
{
	const struct place *x = point, *y = around;

	return x->section == y->section && x->start - y->start < y->size ? 0 : place_compare(x, y);
}

/* The item of a sorted array that lies around the offset, or NULL. */
static inline void *place_find(const void *items, size_t count, size_t item_size, uint64_t section,
                               uint64_t offset)
{
	return count ? bsearch(&(struct place){ .section = section, .start = offset }, items, count,
	                       item_size, place_compare_around)
	             : NULL;
}
