/*
 * Say two libraries compile this with different macros, and so get a `limit` each in their image:
 *
 *     template <class T> __device__ T limit = LIMIT;
 *     template <class T> void set_limit(T to) { cudaMemcpyToSymbol(limit<T>, &to, sizeof(to)); }
 *
 * Both export set_limit<int>, and the dynamic loader gives both the first one's. The second would
 * write to one variable while its kernels read the other. So it is with a kernel template that
 * reads the variable, an inline function that launches that, and a virtual table that leads to any.
 *
 * A stripped library no longer shows what uses what, so its own link notes that. A plain library
 * has no such notes, but the other file's serve for both, as they have the code from one header.
 */
#include "cuda/inline_users.h"

#include "base/diag.h"
#include "base/hash.h"
#include "binary/calls.h"
#include "binary/demangle.h"
#include "cuda/symbols.h"

#include <inttypes.h>

#define USES_SECTION ".rdcwrap.uses"

/* The section is a list of these. Each is the hash of a name. */
struct use {
	uint64_t used; /* a template's variable or kernel */
	uint64_t user; /* a weak host symbol that is exported */
};

static uint64_t hash_of_name(const char *name)
{
	return hash_mix(0, span_of_str(name));
}

static const char *key_of(uint64_t hash)
{
	return str_format("%" PRIx64, hash);
}

/* Adds the module's weak variables on the device, and if it has any, its weak kernels. */
static void add_templates(const struct module *module, struct args *out)
{
	const struct device_symbols *symbols = module_readable_symbols(module);
	struct args variables =
		symbols ? cuda_weak_among(symbols, &symbols->variables) : (struct args){ 0 };

	if (!variables.len)
		return;

	struct args kernels = cuda_weak_among(symbols, &symbols->kernels);

	args_append(out, &variables);
	args_append(out, &kernels);
}

static bool is_exported(const struct elf_symbol *symbol)
{
	return symbol->binding != STB_LOCAL && ELF64_ST_VISIBILITY(symbol->other) == STV_DEFAULT;
}

/*
 * What is not exported passes the use on to its own users. An exported function does so only to
 * data, which the dynamic loader still merges under -Bsymbolic-functions.
 */
static void add_users(const struct map *referrers, const char *name, struct buf *uses)
{
	struct definitions reached = { 0 };
	struct map seen = { 0 };

	vec_push(&reached.list, (struct elf_symbol){ .name = name, .binding = STB_LOCAL });
	vec_each (used, &reached.list) {
		const struct definitions *users = map_get(referrers, used.name);

		for (size_t i = 0; users && i < users->list.len; i++) {
			const struct elf_symbol *user = &users->list.items[i];
			struct use use = { hash_of_name(name), hash_of_name(user->name) };

			if ((is_exported(&used) && user->type == STT_FUNC) ||
			    (is_exported(user) && user->binding == STB_GLOBAL) ||
			    !map_add(&seen, user->name, user))
				continue;
			vec_push(&reached.list, *user);
			if (is_exported(user))
				buf_add(uses, &use, sizeof(use));
		}
	}
}

static struct span uses_of(const struct object *object)
{
	struct elf_section noted = { 0 };
	struct buf uses = { 0 };

	if (object_is_shared(object)) {
		elf_find(&object->elf, USES_SECTION, &noted);
		return noted.data;
	}

	struct args names = { 0 };

	vec_each (module, &object->modules)
		add_templates(module, &names);

	struct map referrers = names.len ? calls_referrers(&object->elf) : (struct map){ 0 };

	vec_each (name, &names)
		add_users(&referrers, name, &uses);
	return buf_span(&uses);
}

void inline_users_record(const struct modules *modules, struct elf_writer *writer)
{
	struct objects objects = modules_own_objects(modules);
	struct pieces uses = { 0 };

	vec_each (object, &objects)
		pieces_add(&uses, uses_of(object));
	if (uses.size)
		elf_writer_section(writer, USES_SECTION, 0, 1)->contents = uses;
}

/* Maps the key of each host symbol that leads to one of the variables to that variable. */
static struct map users_of(const struct disagreement *files)
{
	struct objects all = { 0 };
	struct map used = { 0 }, users = { 0 };
	struct use use;

	vec_each (name, &files->names) {
		const char *key = key_of(hash_of_name(name)),
			   *variable = map_get(&files->variables, name);

		map_add(&used, key, variable);

		/* runtime/host_symbols.c sees to the symbol of a variable itself. */
		if (!str_equal(name, variable))
			map_add(&users, key, variable);
	}
	vec_push(&all, files->later);
	vec_each (first, &files->first)
		vec_push(&all, first);
	vec_each (object, &all) {
		struct span uses = uses_of(object);

		for (size_t at = 0; span_read(uses, at, &use, sizeof(use)); at += sizeof(use)) {
			const char *variable = map_get(&used, key_of(use.used));

			if (variable)
				map_add(&users, key_of(use.user), variable);
		}
	}
	return users;
}

bool inline_users_check(const struct disagreement *files)
{
	struct map users = users_of(files), preemptible = object_preemptible(files->later, ""),
		   exporters = { 0 };

	vec_each (first, &files->first)
		vec_each (symbol, &object_symbols(first)->list)
			if (symbol.defined && symbol.weak && !symbol.bound_locally)
				map_add(&exporters, symbol.name, first);
	vec_each (symbol, &object_symbols(files->later)->list) {
		const struct object *first = map_get(&exporters, symbol.name);
		const char *variable = first && symbol.defined && map_get(&preemptible, symbol.name)
		                               ? map_get(&users, key_of(hash_of_name(symbol.name)))
		                               : NULL;

		if (variable)
			return fail("%s: it would use %s in %s rather than its own, and so that "
			            "file's %s, which has another first value; compile both alike, "
			            "or hide the former, as with -fvisibility=hidden",
			            files->later->name, demangle(symbol.name), first->name,
			            demangle(variable));
	}
	return true;
}
