#include "binary/places.h"

#include <stdlib.h>

static int by_place(const void *a, const void *b)
{
	const struct place *x = a, *y = b;

	if (x->section != y->section)
		return x->section < y->section ? -1 : 1;
	return (x->start > y->start) - (x->start < y->start);
}

static int around(const void *point, const void *symbol)
{
	const struct place *x = point, *y = symbol;

	return by_place(x, y) > 0 && x->section == y->section && x->start - y->start < y->size
	               ? 0
	               : by_place(x, y);
}

void places_sort(struct places *places)
{
	if (places->len)
		qsort(places->items, places->len, sizeof(struct place), by_place);
}

const struct place *places_find(const struct places *sorted, uint64_t section, uint64_t offset)
{
	return sorted->len ? bsearch(&(struct place){ .section = section, .start = offset },
	                             sorted->items, sorted->len, sizeof(struct place), around)
	                   : NULL;
}

struct places places_find_all(const struct places *sorted, uint64_t section, uint64_t offset)
{
	const struct place *found = places_find(sorted, section, offset);

	if (!found)
		return (struct places){ 0 };

	size_t first = (size_t)(found - sorted->items), end = first;

	while (first && !by_place(&sorted->items[first - 1], found))
		first--;
	while (end < sorted->len && !by_place(&sorted->items[end], found))
		end++;
	return (struct places){ .items = sorted->items + first, .len = end - first };
}
