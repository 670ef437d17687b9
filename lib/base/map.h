/* A hash map from strings to pointers; all zeros is empty. Keys are not copied. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct map {
	struct map_entry *entries;
};

/* The key's value, or NULL. */
void *map_get(const struct map *map, const char *key);

/* Where the key's value is kept. A new key starts as NULL. */
void **map_slot(struct map *map, const char *key);

/* Stores a value, not NULL, unless the key has one. Returns whether it did. */
bool map_add(struct map *map, const char *key, const void *value);
