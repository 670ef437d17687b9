/* GNU ld's symbol table as it grows, and whether lld would make the same of the same files. */
#pragma once

#include "base/map.h"
#include "binary/elf.h"

enum ld_definition {
	LD_DEFINED_NOWHERE,
	LD_DEFINED_IN_LIBRARY,
	LD_DEFINED_AS_COMMON,
	LD_DEFINED_IN_OBJECT,
};

/* Here a library is always a shared one. */
struct ld_symbol {
	const char *name;
	const char *version;            /* NULL for the plain name */
	struct ld_symbol *next_version; /* NAME@VERSION is a symbol apart, listed after NAME */

	enum ld_definition definition;
	uint8_t type; /* of the definition */

	bool wanted;                              /* it has a reference that is not weak */
	bool wanted_by_object, wanted_by_library; /* and from where */
	bool in_object, in_library;               /* such a file defines it or refers to it */
	bool must_be_own;                         /* only an object should define it */
	bool hidden, thread_local;
	bool direct; /* code reaches it without the GOT or PLT */

	struct ld_offer *offers; /* the archive members that define it; see lld_inputs.c */
};

struct ld_symbols {
	/* What the line says. */
	bool shared, pie, no_executable_stack;
	bool checks_libraries; /* their undefined symbols are errors */
	struct map wrapped;    /* the names given to --wrap */

	struct map by_name, groups, priorities;
	VEC(struct ld_symbol *) all;
	VEC(struct ld_symbol *) wanted; /* in the order in which archives came to matter for them */
	struct args warned;             /* the names that a library has a link warning for */
	const char *doubt;              /* the first reason why lld might differ, or NULL */
};

/* Records a reason not to switch. */
void ld_doubt(struct ld_symbols *symbols, const char *format, ...) PRINTF(2, 3);

struct ld_symbol *ld_symbol(struct ld_symbols *symbols, const char *name);

/* Adds a symbol that the link must define, as -u does. */
void ld_add_root(struct ld_symbols *symbols, const char *name);

void ld_add_object(struct ld_symbols *symbols, const char *name, struct span bytes);

/* An `indirect` library is one that GNU ld reads only because another needs it. lld does not. */
void ld_add_library(struct ld_symbols *symbols, const struct elf *library, bool indirect);

/* Whether --as-needed keeps a library at this point. `listed` is whether another one needs it. */
bool ld_needs_library(struct ld_symbols *symbols, const struct elf *library, bool listed);

/* Looks for what GNU ld would refuse or warn of, once all files are added. */
void ld_check_symbols(struct ld_symbols *symbols);
