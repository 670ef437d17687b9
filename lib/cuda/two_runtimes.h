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

/* `static_runtime` says whether the output has a CUDA runtime of its own. */
bool two_runtimes_check(const struct backend *self, const struct device_side *side,
                        bool static_runtime);

/* Whether its host code may name a device variable, as for cudaMemcpyToSymbol. */
bool two_runtimes_looks_up(const struct object *object);

/* Records in an object for the output, a shared library, what a later check cannot read from that.
 */
void two_runtimes_mark(const struct device_side *side, struct elf_writer *writer);
