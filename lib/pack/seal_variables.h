/* Sees to it that a sealed archive's device variables do not exist twice in a process. */
#pragma once

#include "binary/elf_writer.h"
#include "select/selection.h"

/* Set the tag, and leave the rest zero. */
struct seal_marks {
	const char *tag;
	struct map variables; /* that have their symbol */
	struct map connected; /* the ids of the modules that use another, or are used by one */
	bool has_probe;
};

/* Add to the archive's objects what the check reads. The device links must come first. */
void seal_mark_link(struct seal_marks *marks, const struct unit *unit, struct elf_writer *writer);
void seal_mark_member(const struct seal_marks *marks, const struct object *member,
                      struct elf_writer *writer);

/* Refuses a link that has a sealed archive's variable a second time, or whose libraries do. */
bool seal_check_variables(const struct link *link, const struct selection *selection);

/* The same among libraries that are loaded together: the message, or NULL. */
const char *seal_clash_among(const struct objects *loaded);
