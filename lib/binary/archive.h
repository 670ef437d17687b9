/* Reads and writes ar archives: GNU, BSD and thin, with a 32-bit or 64-bit index or none. */
#pragma once

#include "base/file.h"

struct archive_member {
	const char *name; /* in a thin archive, a path as seen from the archive's folder */
	struct span data; /* empty in a thin archive */
	uint64_t offset;  /* of its header */

	/* In a thin archive: `name` is another archive, and the member's header is there. */
	uint64_t nested_offset;
};

struct archive {
	bool thin;
	VEC(struct archive_member) members;
	struct span index; /* empty if there is none */
	size_t index_width;
};

struct archive_symbol {
	const char *name;
	size_t member;
};

struct archive_symbols {
	struct archive_symbol *items;
	size_t len, cap;
};

bool archive_is(struct span bytes);
const char *archive_parse(struct span bytes, struct archive *out);
const char *archive_read_index(const struct archive *archive, struct archive_symbols *out);

/* The member whose header is at `offset`, or NULL. */
const struct archive_member *archive_member_at(const struct archive *archive, uint64_t offset);

struct archive_entry {
	const char *name;
	struct pieces contents;
	struct args symbols; /* what the index says it defines */
};

/* A regular archive with an index, and with no dates or owners. */
struct pieces archive_build(const struct archive_entry *entries, size_t count);
