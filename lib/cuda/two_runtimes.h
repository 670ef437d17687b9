/* Refuses to share device code with a library whose host code could then not reach it. */
#pragma once

#include "binary/elf_writer.h"
#include "select/device_side.h"

/* What a library that is taken over must be like, unless all files share one runtime. */
struct runtime_need {
	const char *section; /* one of those in runtime/library.h; NULL if any library will do */
	const char *name;    /* of a kernel or variable that is the reason */
};

struct runtime_need two_runtimes_need(const struct link *link, const struct unit *unit,
                                      const struct object *library);

/* For linked files: whether a library that needed `section` lacks both that and a shared runtime.
 */
bool two_runtimes_clash(const struct object *taker, const struct object *library,
                        const char *section);

/* The CUDA runtime that an output gets. */
struct output_runtime {
	const char *path; /* or NULL */
	unsigned major;   /* or 0, if that is not known */
	bool is_static;
};

/* What only the running program can tell is left to code that this adds. */
bool two_runtimes_check(const struct backend *self, const struct device_side *side,
                        struct output_runtime runtime, struct additions *out);

/*
 * For a -dlink step: checks the libraries that it takes over just for a variable. It can still do
 * without those, whereas the final link would find them in its image.
 */
bool two_runtimes_check_step(const struct link *link, const struct unit *unit);

/* Whether a linked file uses the shared runtime. */
bool two_runtimes_has_shared(const struct object *file);

/* Whether an object, or a file with the shared runtime, may name a device variable to that. */
bool two_runtimes_looks_up(const struct object *object);

/* Records in an object for the output, a shared library, what a later check cannot read from that.
 */
void two_runtimes_mark(const struct device_side *side, struct elf_writer *writer);
