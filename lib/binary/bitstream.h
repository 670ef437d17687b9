/*
 * Reads LLVM's bitstream container: nested blocks of records, each a code and a list of numbers,
 * packed by abbreviations that the stream itself defines. A block states its length, so a reader
 * pays only for the blocks that it enters.
 */
#pragma once

#include "base/str.h"

struct abbreviations {
	const struct abbreviation **items;
	size_t len, cap;
};

/* A position in one block. Damage ends the block and sets `*damaged`. */
struct bitstream {
	struct span bytes;
	uint64_t position; /* in bits */
	unsigned width;    /* of an abbreviation number */
	struct abbreviations known;
	struct abbreviations *shared; /* by block number: what a block starts with */
	bool *damaged;
};

struct bitstream_item {
	bool is_block;
	uint64_t code; /* a block's number, or a record's code */
	struct bitstream block;

	uint64_t first[4]; /* a record's first numbers */

	/* The low byte of each of a record's numbers, or its blob. Valid until the next item. */
	struct span text;
	struct buf buffer;
};

/* The top level of a stream, after its four bytes of magic. */
struct bitstream bitstream_open(struct span bytes, bool *damaged);

/* Returns false at the end of the block. `item` must start as all zeros. */
bool bitstream_next(struct bitstream *stream, struct bitstream_item *item);
