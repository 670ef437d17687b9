/* Reads linker scripts, as far as they name files and the symbols that a link must define. */
#pragma once

#include "base/file.h"

enum script_item_kind {
	SCRIPT_FILE, /* or -lNAME */
	SCRIPT_INCLUDE,
	SCRIPT_SEARCH_DIR,
	SCRIPT_ROOT,
	SCRIPT_GROUP_START,
	SCRIPT_GROUP_END,
};

struct script_item {
	enum script_item_kind kind;
	const char *name;
	size_t offset, size; /* where the text has the name, with any quotes */
};

struct script {
	VEC(struct script_item) items;
	bool places_sections;
	size_t versions_at; /* just inside its first VERSION block, or 0 */
};

/* Never fails: what it does not understand is the linker's to judge. */
struct script script_parse(struct span text);

/*
 * The text, with the names added to the global ones of its first version. `versions_at` is 0 for a
 * version script, which is all versions.
 */
struct pieces script_with_exports(struct span text, size_t versions_at, const struct args *names);
