/* What the passes of this folder decide: the modules of a link, and the device links they go into.
 */
#pragma once

#include "input/member_loading.h"

/* A template's variable or an inline one, which is defined in every file that uses it. */
struct common_variable {
	const char *name;
	const struct object *library, *other;
};

struct common_variables {
	struct common_variable *items;
	size_t len, cap;
};

/*
 * What failed attempts at a link have taught. The first attempt does what the native tools would,
 * and each later one has one more of these.
 */
struct lessons {
	struct map left_out;   /* the ids of spare members that break the link */
	struct map kept_links; /* the names of earlier device links that could not be done again */
	bool skips_unused_libraries;
	bool keeps_own_variables; /* no library is taken over just for a template's variable */
	bool defers;
	bool links_whole; /* as far as the limit on constants allows */

	/* What the attempts shared that were given up for taking over too many libraries. */
	struct common_variables once_shared;
};

struct selection {
	struct module_set modules; /* of all back ends, in the line's order */
	struct loading *loading;   /* what the host linker loads, given those */
	struct map device_only;    /* the ids of those whose host code is not to be pulled in */

	/* Those that the host linker would load if rdcwrap were not there. */
	struct earlier_links links;

	/* By object: the shared libraries that the output will load, as far as they have modules.
	 */
	struct slots libraries_in_use;
	struct slots twins; /* by object: those of them that select/twins.h keeps apart */

	/* Some are spare: taken only because the native tools would take them. */
	bool has_spares;

	/* Those for which their library was taken, when nothing else had asked for it yet. */
	struct common_variables shared;
};

/* What a device link has in common with shared libraries. */
struct sharing {
	struct objects libraries; /* whose modules, or copies of them, it has */
	struct map
		stateful; /* the ids of modules with variables that another file's code reaches */
};

/*
 * The modules of one image. One that several groups have is stateless, and registers with the first
 * of them.
 */
struct group {
	struct module_set modules;
	bool needs_runtime; /* the toolkit's device runtime may have to be linked in */
};

struct groups {
	const struct group **items;
	size_t len, cap;
};

/* The modules of one device link. */
struct unit {
	const struct backend *backend;
	const struct selection *selection;
	struct module_set modules;
	struct args archs;
	struct sharing sharing;
	struct groups groups; /* if it is to be linked */

	struct earlier_links replaces; /* whose options it inherits */
	bool mirrors;                  /* it has just the modules of the first of those */
	bool doubtful;                 /* if it fails, those may have to be kept instead */

	const struct earlier_link *reused; /* which makes a new image needless */
	bool deferred;                     /* a placeholder stands in for its image */
};

struct units {
	VEC(const struct unit *) list;
	struct earlier_links kept; /* they stay where they are, and their modules are in no unit */
};

/* The first of its modules that is not a shared library's, or NULL. */
static inline const struct module *unit_own_module(const struct unit *unit)
{
	vec_each (module, &unit->modules.list)
		if (!object_is_shared(module->object))
			return module;
	return NULL;
}

/* The module's symbols for the unit's last arch. They are empty if it has no code for that. */
static inline const struct device_symbols *unit_symbols(const struct unit *unit,
                                                        const struct module *module)
{
	static const struct device_symbols none;
	const struct code *code = module_pick(module, unit->archs.items[unit->archs.len - 1]);
	const struct device_symbols *symbols = code ? module_symbols(module, code, NULL) : NULL;

	return symbols ? symbols : &none;
}
