/* A checked view of bytes that somebody else owns. All input is read through it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct span {
	const unsigned char *data;
	size_t size;
};

static inline struct span span_of(const void *data, size_t size)
{
	return (struct span){ .data = data, .size = size };
}

static inline struct span span_of_str(const char *text)
{
	return span_of(text, strlen(text));
}

static inline bool span_slice(struct span s, uint64_t offset, uint64_t size, struct span *out)
{
	if (offset > s.size || size > s.size - offset)
		return false;
	*out = span_of(s.size ? s.data + offset : s.data, size);
	return true;
}

/* What follows the first `offset` bytes, which may be nothing. */
static inline struct span span_after(struct span s, uint64_t offset)
{
	return offset < s.size ? span_of(s.data + offset, s.size - offset) : span_of(NULL, 0);
}

/* Copies out, since archive members are only 2-byte aligned. */
static inline bool span_read(struct span s, uint64_t offset, void *out, size_t size)
{
	if (offset > s.size || size > s.size - offset)
		return false;
	if (size)
		memcpy(out, s.data + offset, size);
	return true;
}

/* The string at `offset`, or NULL if it does not end inside the span. */
static inline const char *span_string(struct span s, uint64_t offset)
{
	if (offset >= s.size)
		return NULL;
	if (s.data[s.size - 1] && !memchr(s.data + offset, 0, s.size - offset))
		return NULL;
	return (const char *)s.data + offset;
}

static inline bool span_equal(struct span a, struct span b)
{
	return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

static inline bool span_starts(struct span s, const char *prefix)
{
	size_t size = strlen(prefix);

	return s.size >= size && (!size || !memcmp(s.data, prefix, size));
}

/* The offset just past the first `text` from `from` on, or else the span's end. */
static inline size_t span_skip_past(struct span s, size_t from, const char *text)
{
	struct span rest = span_after(s, from);
	const unsigned char *hit =
		rest.size ? memmem(rest.data, rest.size, text, strlen(text)) : NULL;

	return hit ? (size_t)(hit - s.data) + strlen(text) : s.size;
}

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return alignment > 1 ? (value + alignment - 1) / alignment * alignment : value;
}
