/* The shared libraries of a link: those on the line, and those that they need in turn. */
#pragma once

#include "input/inputs.h"

struct libraries {
	struct objects list;

	/* By what DT_NEEDED can hold: the first of each name, and each by its path. */
	struct map by_name;

	/* By object: the input that names it, or the library that needs it. */
	struct slots mentions;
};

/* Reports a failure. */
bool libraries_find(struct loader *loader, const struct host_line *host,
                    const struct inputs *inputs, const char *output, struct libraries *out);

/* The name under which the dynamic loader knows it. */
const char *library_name(const struct object *library);

/* The one that an earlier link took over, or NULL. Its identity tells it from others of its name.
 */
const struct object *library_taken(const struct libraries *libraries,
                                   const struct taken_library *taken);

/* The folders in which it asks for its own libraries, with `origin` for $ORIGIN. */
struct args library_run_path(const struct object *library, const char *origin);

/* The mention on the line that brings it into the link, directly or through other libraries. */
const struct input *library_mention(const struct libraries *libraries,
                                    const struct object *library);
