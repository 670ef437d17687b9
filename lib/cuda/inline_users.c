/*
 * Say two libraries compile this with different macros, and so get a `limit` each in their image:
 *
 *     template <class T> __device__ T limit = LIMIT;
 *     template <class T> void set_limit(T to) { cudaMemcpyToSymbol(limit<T>, &to, sizeof(to)); }
 *
 * Both export set_limit<int>, and the dynamic loader gives both the first one's. The second would
 * write to one variable while its kernels read the other. So it is with a kernel template that
 * reads the variable.
 *
 * A stripped library no longer shows which function uses which variable, so its own link notes
 * that, as a hash of each pair of names. A plain library has no such notes, but the other file's
 * serve for both, as they have the function from one header.
 */
#include "cuda/inline_users.h"

#include "base/diag.h"
#include "base/hash.h"
#include "binary/calls.h"
#include "binary/demangle.h"

#include <stdlib.h>

#define USES_SECTION ".rdcwrap.uses"

static uint64_t use_of(const char *variable, const char *function)
{
	return hash_mix(hash_mix(0, span_of_str(variable)), span_of_str(function));
}

/* Its template's variables and inline ones, which have a weak host symbol. */
static struct args weak_variables(const struct object *object)
{
	struct map on_device = { 0 };
	struct args weak = { 0 };

	vec_each (module, &object->modules) {
		const struct device_symbols *symbols = module_readable_symbols(module);

		for (size_t i = 0; symbols && i < symbols->variables.len; i++)
			map_add(&on_device, symbols->variables.items[i], module);
	}
	if (on_device.entries)
		vec_each (symbol, &object_symbols(object)->list)
			if (symbol.defined && symbol.weak && map_get(&on_device, symbol.name))
				args_add(&weak, symbol.name);
	return weak;
}

/* A function that is not exported passes the use on to its callers. */
static void add_users(const struct map *referrers, const char *variable, struct buf *uses)
{
	struct args reached = { 0 };
	struct map seen = { 0 };

	args_add(&reached, variable);
	vec_each (name, &reached) {
		const struct functions *users = map_get(referrers, name);

		for (size_t i = 0; users && i < users->list.len; i++) {
			const struct elf_symbol *user = &users->list.items[i];
			uint64_t use = use_of(variable, user->name);

			if (!map_add(&seen, user->name, user))
				continue;
			if (user->binding == STB_LOCAL ||
			    ELF64_ST_VISIBILITY(user->other) != STV_DEFAULT)
				args_add(&reached, user->name);
			else if (user->binding == STB_WEAK)
				buf_add(uses, &use, sizeof(use));
		}
	}
}

static void add_uses(const struct object *object, struct buf *uses)
{
	struct elf_section noted;

	if (object_is_shared(object)) {
		if (elf_find(&object->elf, USES_SECTION, &noted))
			buf_add(uses, noted.data.data,
			        noted.data.size - noted.data.size % sizeof(uint64_t));
		return;
	}

	struct args variables = weak_variables(object);
	struct map referrers = variables.len ? calls_referrers(&object->elf) : (struct map){ 0 };

	vec_each (variable, &variables)
		add_users(&referrers, variable, uses);
}

void inline_users_record(const struct modules *modules, struct elf_writer *writer)
{
	struct objects objects = modules_own_objects(modules);
	struct buf uses = { 0 };

	vec_each (object, &objects)
		add_uses(object, &uses);
	if (uses.len)
		pieces_add(&elf_writer_section(writer, USES_SECTION, 0, 1)->contents,
		           buf_span(&uses));
}

static int compare_uses(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(uint64_t));
}

/* The first of the variables that the function uses, or NULL. */
static const char *used_by(const char *function, const struct args *variables,
                           const struct buf *sorted)
{
	vec_each (variable, variables)
		if (sorted->len &&
		    bsearch(&(uint64_t){ use_of(variable, function) }, sorted->data,
		            sorted->len / sizeof(uint64_t), sizeof(uint64_t), compare_uses))
			return variable;
	return NULL;
}

/* Maps the weak symbols that the objects export to the first that has each. */
static struct map weak_exports(const struct objects *objects)
{
	struct map exports = { 0 };

	vec_each (object, objects)
		vec_each (symbol, &object_symbols(object)->list)
			if (symbol.defined && symbol.weak && !symbol.bound_locally)
				map_add(&exports, symbol.name, object);
	return exports;
}

bool inline_users_check(const struct disagreement *files)
{
	struct map exports = weak_exports(&files->first),
		   preemptible = object_preemptible(files->later, "");
	struct buf uses = { 0 };

	add_uses(files->later, &uses);
	vec_each (first, &files->first)
		add_uses(first, &uses);
	if (uses.len)
		qsort(uses.data, uses.len / sizeof(uint64_t), sizeof(uint64_t), compare_uses);
	vec_each (symbol, &object_symbols(files->later)->list) {
		const struct object *first = map_get(&exports, symbol.name);

		if (!first || !symbol.defined || !map_get(&preemptible, symbol.name))
			continue;

		const char *variable = map_get(&files->kernels, symbol.name)
		                               ? files->variables.items[0]
		                               : used_by(symbol.name, &files->variables, &uses);

		if (variable)
			return fail("%s: it would call %s in %s rather than its own, and so use "
			            "that file's %s, which has another first value; compile both "
			            "alike, or link it with -Wl,-Bsymbolic-functions",
			            files->later->name, demangle(symbol.name), first->name,
			            demangle(variable));
	}
	return true;
}
