/*
 * The user's host link. It is kept both as the driver's arguments and as the words that those hand
 * to the linker, so that one word deep in a -Wl list or a response file can be swapped.
 */
#pragma once

#include "base/map.h"
#include "base/proc.h"
#include "cmdline/line.h"
#include "input/crt_files.h"

struct host_arg {
	struct item item;
	size_t first_word, word_count;
	bool spelt_out; /* it names a response file that the linker could not read */
};

struct host_line {
	const char *driver;   /* or the linker itself, as input/linker_argv.h describes */
	struct crt_files crt; /* if it is on the line; `line` and `args` are without it */
	struct line line;
	VEC(const struct host_arg *) args;
	struct args words; /* the linker's */
	bool extended;
};

struct word_change {
	const char *swapped;        /* what stands here instead; "" for nothing */
	const char *before, *after; /* for the driver, or NULL */
};

/* How a command differs from the line. All that is added is in the driver's syntax. */
struct host_changes {
	bool *dropped;             /* for each of the line's arguments */
	struct word_change *words; /* for each of its words */
	struct args front, back;   /* around the user's inputs */
	struct args options;       /* after everything */
	struct args exports;       /* that a linker script's VERSION block must not hide */
};

/*
 * `words` are in gcc's syntax. `compiled` maps a source that stays on the line to an object made
 * from it, which stands for it among the linker's words. Reports a failure.
 */
bool host_line_parse(struct host_line *out, const char *driver, const struct args *words,
                     const struct map *compiled);

/* Adds words whose inputs are to be looked into, like the user's own. */
bool host_line_extend(struct host_line *host, const struct args *words);

/* No changes yet. */
struct host_changes host_changes_new(const struct host_line *host);

/* Whether the command would be another than the user's. */
bool host_line_is_changed(const struct host_line *host, const struct host_changes *changes);
struct command host_line_command(const struct host_line *host, const struct host_changes *changes);

/* The line's driver with other words altogether. */
struct command host_line_driver_with(const struct host_line *host, const struct args *words);

/* Whether the driver links the C++ runtime by itself. */
bool host_line_links_cxx(const struct host_line *host);

/* Appends words for the linker, in the driver's syntax. */
void add_linker_word(struct args *args, const char *word);
