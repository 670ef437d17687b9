/* What every fuzz target shares. A target defines fuzz(), and asserts with require(). */
#pragma once

#include "base/diag.h"
#include "base/file.h"

#include <stdlib.h>

#define require(condition) ((condition) ? (void)0 : abort())

static void fuzz(struct span input);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	diag.quiet = true;
	fuzz(span_of(data, size));
	arena_reset();
	return 0;
}

/* Reads both ends, so that the sanitizer sees a span that leaves its buffer. */
static inline void touch(struct span bytes)
{
	if (bytes.size)
		(void)(*(volatile const unsigned char *)bytes.data +
		       *(volatile const unsigned char *)&bytes.data[bytes.size - 1]);
}

/* The pieces as one buffer, or an empty one if they would not fit a fuzzer's memory. */
static inline struct span flatten(const struct pieces *pieces)
{
	return pieces->size > (uint64_t)64 << 20 ? span_of(NULL, 0) : pieces_flatten(pieces);
}
