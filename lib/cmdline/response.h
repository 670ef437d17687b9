/* Response files: @FILE for gcc, clang and the linkers, --options-file for nvcc. */
#pragma once

#include "base/words.h"

/* Files may name files this deep; anything deeper is taken for a loop. */
#define RESPONSE_DEPTH_LIMIT 32

/* Nor may one command line read more of them, or grow to more words. */
#define RESPONSE_FILE_LIMIT 10000
#define RESPONSE_WORD_LIMIT 10000000

struct response_budget {
	size_t files, words;
};

/* Appends the words of a file that is named `depth` files deep. Reports a failure. */
bool response_read(const char *path, enum quoting quoting, int depth, struct response_budget *used,
                   struct args *out);

/* Whether the word names a response file that the tools cannot read after us: a pipe, or one with a
 * byte-order mark. */
bool response_needs_expanding(const char *word);

/* Appends `words` with each @FILE expanded. As in gcc, one that does not exist stays a word. */
bool response_expand(const struct args *words, struct args *out);
