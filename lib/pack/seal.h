/* Turns objects and their device links into a static library that needs no device link again. */
#pragma once

#include "select/device_side.h"

/* The section for data that tools are no longer to know by its section's name. */
#define SEALED_DATA ".data.rdcwrap"

/* A back end's part. Each writer has its global symbols open. `notes` last for the archive. */
struct sealing {
	/* Keeps a device link from pulling in members that the program does not need. */
	void (*loosen_link)(const struct device_link *device, const struct edits *edits,
	                    struct elf_writer *writer, struct map *notes);

	/* Afterwards, for each member with device code: has it pull in its device link. */
	void (*tie_member)(const struct object *object, struct elf_writer *writer,
	                   const struct map *notes);

	/* Renames or drops the sections by which tools know modules and device links. */
	void (*disguise)(struct elf_writer *writer);

	bool (*ties_to_link)(const char *symbol);

	/* Its headers put weak constants into every module, which cannot be told from variables. */
	bool has_weak_constants;

	/* If its links can use a device runtime: the archive of that. Reports a failure. */
	const struct file *(*find_runtime)(const struct link *link);
};

/* Adds the job that writes the archive. Reports a failure. */
bool seal_plan(const struct device_side *side, const struct edits *edits, struct jobs *jobs);

/* Refuses a sealed archive in which a member has been replaced, as its device link is stale. */
bool seal_check_inputs(const struct link *link);
