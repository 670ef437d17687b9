/* The shared libraries of a link: those on the line, and those that they need in turn. */
#pragma once

#include "input/inputs.h"

struct libraries {
	struct objects list;
	struct map by_name; /* as DT_NEEDED can have it: the first of each name, and each by its
	                       path */
	struct slots
		mentions; /* by object: the input that names it, or the library that needs it */
};

/* Reports a failure. */
bool libraries_find(struct loader *loader, const struct host_line *host,
                    const struct inputs *inputs, const char *output, struct libraries *out);

/* The name under which the dynamic loader knows it. */
const char *library_name(const struct object *library);

/* The folders in which it asks for its own libraries, with `origin` for $ORIGIN. */
struct args library_run_path(const struct object *library, const char *origin);

/* The mention on the line that brings it into the link, directly or through other libraries. */
const struct input *library_mention(const struct libraries *libraries,
                                    const struct object *library);
