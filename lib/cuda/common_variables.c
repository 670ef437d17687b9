/*
 * Two libraries that export the host symbol of a template's variable both register their copy under
 * the first one's address, so cudaMemcpyToSymbol in either may write to the other's. One image for
 * both mends that, but ties the program to their device code. So it is only for a variable that
 * host code does use.
 *
 * Opening device code and reading host code are slow, and come after the cheap questions.
 */
#include "cuda/common_variables.h"

#include "binary/calls.h"
#include "cuda/managed.h"
#include "cuda/module.h"
#include "cuda/rivals.h"
#include "cuda/two_runtimes.h"

/* What has been found out about a library so far. */
struct findings {
	bool looks_up; /* some variable, as far as its imports tell */
	bool has_holders, has_loads;
	struct map holders; /* name of a variable -> the struct modules that have it */
	struct map loads;   /* from calls_count_loads */
};

/* NULL for one that is registered but is no state, such as the empty objects of libcu++. */
static const struct modules *holders_of(const struct object *library, struct findings *findings,
                                        const char *name)
{
	for (size_t i = 0; !findings->has_holders && i < library->modules.len; i++) {
		const struct module *module = library->modules.items[i];
		const struct device_symbols *symbols = module_readable_symbols(module);

		for (size_t j = 0; symbols && j < symbols->variables.len; j++) {
			struct modules **holders =
				(void *)map_slot(&findings->holders, symbols->variables.items[j]);

			if (!*holders)
				*holders = NEW(struct modules);
			vec_push(*holders, module);
		}
	}
	findings->has_holders = true;
	return map_get(&findings->holders, name);
}

/*
 * Each of nvcc's modules loads the address once, to register the variable, so any other number of
 * loads may be a use. One of clang's has the host symbol only if its host code uses it.
 */
static bool may_use(const struct object *library, struct findings *findings, const char *name)
{
	const struct modules *holders = holders_of(library, findings, name);
	size_t registrations = 0;

	if (!holders)
		return true;
	vec_each (module, holders)
		registrations += !cuda_is_clang_id(module->id);
	if (!findings->has_loads)
		findings->loads = calls_count_loads(&library->elf);
	findings->has_loads = true;

	const size_t *loads = map_get(&findings->loads, name);

	return !loads || *loads != registrations;
}

static bool is_used(const struct common_variable *variable, const struct slots *findings,
                    const struct map *named)
{
	struct findings *own = slots_get(findings, variable->library->index),
			*other = slots_get(findings, variable->other->index);
	bool is_named = map_get(named, variable->name);

	return (is_named || own->looks_up || other->looks_up) &&
	       holders_of(variable->library, own, variable->name) &&
	       (is_named || may_use(variable->library, own, variable->name) ||
	        may_use(variable->other, other, variable->name));
}

/* A static runtime knows only its own file's variables, so cannot take one for another. */
void common_variables_find(const struct objects *libraries, const struct map *named,
                           struct common_variables *out)
{
	struct objects sharing = { 0 };
	struct map owners = { 0 };
	struct slots findings = { 0 }; /* by object */

	vec_each (library, libraries)
		if (two_runtimes_has_shared(library))
			vec_push(&sharing, library);
	for (size_t i = 0; sharing.len > 1 && i < sharing.len; i++) {
		const struct object *library = sharing.items[i];
		struct args names = rivals_taken_from_earlier(library, false, &owners);
		struct findings *first_look = NEW(struct findings);

		first_look->looks_up = two_runtimes_looks_up(library) ||
		                       object_has_symbol(library, REGISTER_MANAGED, false);
		slots_set(&findings, library->index, first_look);
		vec_each (name, &names) {
			struct common_variable variable = { name, library, map_get(&owners, name) };

			if (is_used(&variable, &findings, named))
				vec_push(out, variable);
		}
	}
}
