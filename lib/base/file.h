/* Reading whole files, and writing them so that they appear whole or not at all. */
#pragma once

#include "base/str.h"

/* Maps a regular file read-only for the rest of the run. Silent; sets errno on failure. */
bool file_map(const char *path, struct span *out);

/*
 * Reads a text file or pipe, without its byte-order mark; UTF-16 becomes UTF-8. Silent; sets
 * errno and returns NULL on failure, EFBIG past FILE_TEXT_LIMIT.
 */
const char *file_text(const char *path);
#define FILE_TEXT_LIMIT ((size_t)256 << 20)

/* Changes when the file does: its real path, size and time. For cache keys. */
const char *file_stamp(const char *path);

/* Contents as a list of borrowed pieces, so that gigabytes of mapped input are never copied. */
struct pieces {
	VEC(struct span) list; /* a piece with no data is a run of zeros */
	uint64_t size;
};

void pieces_add(struct pieces *pieces, struct span bytes);
void pieces_copy(struct pieces *pieces, const void *data, size_t size);
void pieces_append(struct pieces *pieces, const struct pieces *more);
void pieces_zeros(struct pieces *pieces, uint64_t size);
void pieces_pad(struct pieces *pieces, uint64_t alignment);
struct pieces pieces_of(struct span bytes);

/* A copy in one piece, for contents that are small. */
struct span pieces_flatten(const struct pieces *pieces);

/* Writes beside `path`, then renames. Silent; sets errno on failure. */
bool file_try_write(const char *path, const struct pieces *contents);

/* The same, reporting a failure. */
bool file_write(const char *path, const struct pieces *contents);
bool file_write_text(const char *path, const char *text);
