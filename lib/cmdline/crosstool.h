/*
 * Bazel's lines, and the dialect of the crosstool wrappers of XLA and TensorFlow. That dialect is
 * clang's with a few words of its own, so it is rewritten into what the other tables know.
 */
#pragma once

#include "cmdline/line.h"

/*
 * Parses a host driver's line that may be in the dialect. If it is, `words` is replaced by its
 * translation, with response files expanded. Reports a failure.
 */
bool crosstool_parse(struct args *words, struct line *out);

/* Whether the line asks those wrappers to show their commands. */
bool crosstool_asks_for_log(const struct args *words);

/* Whether the output, which may be NULL, is that of a Bazel action. */
bool crosstool_is_bazel_output(const char *output);

/* Whether this is how Bazel asks a compiler which header folders count as built in. */
bool crosstool_is_header_probe(const struct args *words);

/*
 * Whether this links the shared library that Bazel makes of one cc_library. It is given none of
 * its dependencies: the program that uses it brings them together.
 */
bool crosstool_links_lone_library(const struct line *line);
