#include "select/takeover.h"

#include "input/driver.h"

bool library_can_be_taken_over(const struct object *library)
{
	vec_each (module, &library->modules)
		if (!module->is_runtime && !module->interposable &&
		    !(library->identity && module->bytes.size))
			return false;
	return true;
}

struct usage {
	const struct libraries *libraries;
	struct slots in_use;
	struct map undefined;
};

/* A library's weak reference, such as that to its taker, brings in no other library. */
static void note_references(struct usage *usage, const struct object *library)
{
	vec_each (symbol, &object_symbols(library)->list)
		if (!symbol.defined && !symbol.weak)
			map_add(&usage->undefined, symbol.name, library);
}

static void use(struct usage *usage, const struct object *library)
{
	if (!library || slots_get(&usage->in_use, library->index))
		return;
	slots_set(&usage->in_use, library->index, library);
	note_references(usage, library);

	struct args needed = elf_dynamic_strings(&library->elf, DT_NEEDED);

	vec_each (name, &needed)
		use(usage, map_get(&usage->libraries->by_name, name));
}

static bool is_referred_to(const struct usage *usage, const struct object *library)
{
	vec_each (symbol, &object_symbols(library)->list)
		if (symbol.defined && map_get(&usage->undefined, symbol.name))
			return true;
	return false;
}

static bool is_recorded_anyway(const struct link *link, const struct object *library)
{
	const struct input *mention = library_mention(&link->libraries, library);

	return mention->file == library->file &&
	       (mention->as_needed == AS_NEEDED_NO || (mention->as_needed == AS_NEEDED_BY_DEFAULT &&
	                                               !driver_links_as_needed(&link->host)));
}

struct slots libraries_in_use(const struct link *link, struct loading *loading,
                              const struct module_set *taken, bool even_unused)
{
	struct usage usage = { .libraries = &link->libraries,
		               .undefined = loading_undefined(loading) };

	vec_each (root, &link->inputs.roots)
		map_add(&usage.undefined, root, root);
	map_add(&usage.undefined, "main", link);
	vec_each (module, &taken->list)
		if (object_is_shared(module->object))
			use(&usage, module->object);

	/* A -dlink is not given all of the host code, so cannot tell. */
	bool unknown = link->policy.goal == GOAL_DEVICE_LINK;

	for (bool again = true; again;) {
		again = false;
		vec_each (library, &link->libraries.list) {
			if (slots_get(&usage.in_use, library->index) ||
			    !(is_referred_to(&usage, library) ||
			      (even_unused && (unknown || is_recorded_anyway(link, library)))))
				continue;
			use(&usage, library);
			again = true;
		}
	}
	return usage.in_use;
}

/* ---- Which device link each module would register with ---- */

/* A module that a library holds, or that its device link covers. */
struct holding {
	const char *id;
	const struct module *module; /* NULL if only the id is known */
	bool is_covered;
};

struct holdings {
	VEC(struct holding) list;
};

static struct holdings holdings_of(const struct link *link, const struct object *library)
{
	struct holdings holdings = { 0 };
	struct map covered = { 0 }, own = { 0 };

	vec_each (earlier, &library->links)
		vec_each (id, &earlier->ids)
			map_add(&covered, id, id);
	vec_each (module, &library->modules)
		if (!module->is_runtime && map_add(&own, module->id, module))
			vec_push(&holdings.list,
			         (struct holding){ .id = module->id,
			                           .module = module,
			                           .is_covered = map_get(&covered, module->id) });
	vec_each (earlier, &library->links) {
		bool knows_all = earlier->libraries.len;

		vec_each (taken, &earlier->libraries) {
			const struct object *found = library_taken(&link->libraries, &taken);

			knows_all &= found != NULL;
			for (size_t i = 0; found && i < found->modules.len; i++)
				if (!found->modules.items[i]->is_runtime)
					vec_push(
						&holdings.list,
						(struct holding){ .id = found->modules.items[i]->id,
					                          .module = found->modules.items[i],
					                          .is_covered = true });
		}
		vec_each (id, &earlier->ids)
			if (!knows_all && !map_get(&own, id))
				vec_push(&holdings.list,
				         (struct holding){ .id = id, .is_covered = true });
	}
	return holdings;
}

/* Copies of a module are one, unless a library keeps its own to itself or has a twin. */
static const char *key_of(const struct holding *holding, const struct slots *twins)
{
	const struct module *module = holding->module;

	if (!module || (module->interposable && !slots_get(twins, module->object->index)))
		return holding->id;
	return str_format("%zu %s", module->object->index, module->id);
}

/* A module registers with the first device link that covers it, in the dynamic loader's order. */
struct map libraries_owners(const struct link *link, const struct selection *selection)
{
	const struct slots *in_use = &selection->libraries_in_use;
	struct map owners = { 0 };

	for (size_t i = 0; in_use->values.len && i < link->inputs.objects.len; i++) {
		const struct object *object = link->inputs.objects.items[i];

		for (size_t j = 0; object->eager && j < object->links.len; j++)
			vec_each (id, &object->links.items[j]->ids)
				map_add(&owners, id, object);
	}
	vec_each (library, &link->libraries.list) {
		if (!slots_get(in_use, library->index) || !library_can_be_taken_over(library))
			continue;

		struct holdings holdings = holdings_of(link, library);

		vec_each (holding, &holdings.list)
			if (holding.is_covered)
				map_add(&owners, key_of(&holding, &selection->twins), library);
	}
	return owners;
}

bool module_is_one_with(const struct module *copy, const struct module *linked,
                        const struct selection *selection)
{
	return copy == linked ||
	       (copy->interposable && !(slots_get(&selection->twins, copy->object->index) &&
	                                slots_get(&selection->twins, linked->object->index)));
}

/* Ids alone make one of two libraries' copies, and a later build of either may have other ids. */
static bool is_joined_by_id_alone(const struct module *module, const struct object *owner)
{
	if (!module->object->identity || owner == module->object)
		return false;
	vec_each (earlier, &owner->links)
		vec_each (taken, &earlier->libraries)
			if (taken.identity == module->object->identity)
				return false;
	vec_each (copy, &owner->modules)
		if (str_equal(copy->id, module->id))
			return true;
	return false;
}

const char *library_entanglement(const struct link *link, const struct selection *selection,
                                 const struct object *library, const struct map *owners,
                                 const struct module_set *taken)
{
	if (!library->modules.len || !library_can_be_taken_over(library))
		return NULL;

	struct holdings holdings = holdings_of(link, library);
	const struct object *first = NULL;

	vec_each (holding, &holdings.list) {
		const struct module *module = map_get(&taken->by_id, holding.id);
		const struct object *owner = map_get(owners, key_of(&holding, &selection->twins));
		bool is_own = holding.module && holding.module->object == library;

		first = holding_at ? first : owner;
		if (module && module->object != library &&
		    (!holding.module || module_is_one_with(holding.module, module, selection)))
			return str_format("as its library shares device code with %s",
			                  module->object->name);
		if (owner && !object_is_shared(owner))
			return str_format("as %s covers it", owner->name);
		if (!owner && !link->inputs.shared)
			return "as its library was left without a device link";
		if (owner && first && owner != first)
			return str_format("as its library would register with both %s and %s",
			                  first->name, owner->name);
		if (owner && is_own && is_joined_by_id_alone(holding.module, owner))
			return str_format("as %s has a copy of it", owner->name);
	}
	return NULL;
}

/* The link that its modules would register with, unless it keeps them to itself; else NULL. */
static const struct object *owner_of(const struct object *library,
                                     const struct selection *selection, const struct map *owners)
{
	vec_each (module, &library->modules)
		if (!module->is_runtime && module->interposable &&
		    !slots_get(&selection->twins, library->index))
			return map_get(owners, module->id);
	return NULL;
}

/* A file with no device code defines a template's variable only if it uses it. */
static void add_named(const struct object *object, struct map *names)
{
	vec_each (symbol, &object_symbols(object)->list)
		if (!symbol.defined ||
		    (symbol.weak && !symbol.is_function && !object_has_device_code(object)))
			map_add(names, symbol.name, object);
}

static struct map named_by_host_code(const struct link *link, const struct selection *selection)
{
	struct map names = { 0 };

	vec_each (object, &link->inputs.objects)
		if (!object_is_shared(object) &&
		    loading_of(selection->loading, object) != LOAD_NEVER)
			add_named(object, &names);
	vec_each (library, &link->libraries.list)
		if (slots_get(&selection->libraries_in_use, library->index))
			add_named(library, &names);
	return names;
}

struct common_variables libraries_common_variables(const struct link *link,
                                                   const struct selection *selection,
                                                   const struct map *owners)
{
	struct common_variables all = { 0 }, apart = { 0 };
	struct objects libraries = { 0 };

	vec_each (library, &link->libraries.list)
		if (slots_get(&selection->libraries_in_use, library->index) &&
		    owner_of(library, selection, owners))
			vec_push(&libraries, library);
	if (libraries.len < 2)
		return apart;

	struct map named = named_by_host_code(link, selection);

	each_backend (backend, link->loader->backends)
		if (backend->find_common_variables)
			backend->find_common_variables(&libraries, &named, &all);
	vec_each (variable, &all)
		if (owner_of(variable.library, selection, owners) !=
		    owner_of(variable.other, selection, owners))
			vec_push(&apart, variable);
	return apart;
}
