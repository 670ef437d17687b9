/* Response files: @FILE for gcc, clang and the linkers, --options-file for nvcc. */
#pragma once

#include "base/words.h"

/* Files may name files this deep; anything deeper is taken for a loop. */
#define RESPONSE_DEPTH_LIMIT 32

/* Nor may one command line read more of them, or grow to more words. */
#define RESPONSE_FILE_LIMIT 10000
#define RESPONSE_WORD_LIMIT 10000000

/* What one line has read so far. */
struct response_budget {
	size_t files, words;
	bool unusual; /* a pipe, or a file with a byte-order mark: no tool can read it after us */
};

/* Appends the words of a file that is named `depth` files deep. Reports a failure. */
bool response_read(const char *path, enum quoting quoting, int depth, struct response_budget *used,
                   struct args *out);

/* Appends `words` with each @FILE expanded. As in gcc, one that does not exist stays a word. */
bool response_expand(const struct args *words, struct args *out);
bool response_expand_noting(const struct args *words, struct response_budget *used,
                            struct args *out);
