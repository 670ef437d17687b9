/*
 * Two libraries that each have an archive's module share its variables, since the copies have one
 * id. That should not depend on where the archive was compiled, but an id does:
 *
 *     libleft.so     _9f47c836_7_base_cu_counter     from /one/base.cu
 *     libright.so    _22e88278_7_base_cu_counter     from /two/base.cu
 *
 * A library with an identity can register a module under any id that its taker has for it. So its
 * copy is given the other's id, and every later pass sees two copies of one module.
 *
 * Comparing code is slow. So copies are first matched by their source's name, and then by a device
 * symbol that both define strongly. Modules with none have nothing that other code could share.
 */
#include "select/moved.h"

#include "base/diag.h"
#include "binary/demangle.h"
#include "select/twins.h"

static const char *source_of(const struct module *module)
{
	const char *name = module->backend->source_in_id(module->id);

	return name ? name : "";
}

/* The order of the symbols differs by arch. */
static const char *least_of(const struct args *names)
{
	const char *least = NULL;

	vec_each (name, names)
		least = least && strcmp(least, name) < 0 ? least : name;
	return least;
}

/* The names of the sources that a library's module has, and an earlier one of another id too. */
static struct map repeated_sources(const struct modules *modules)
{
	struct map firsts = { 0 }, repeated = { 0 };

	vec_each (module, modules) {
		const char *source = source_of(module);
		const struct module *first =
			map_add(&firsts, source, module) ? module : map_get(&firsts, source);

		if (object_is_shared(module->object) && !str_equal(first->id, module->id))
			map_add(&repeated, source, module);
	}
	return repeated;
}

struct moved_pairs moved_among(const struct modules *modules)
{
	struct map repeated = repeated_sources(modules), firsts = { 0 };
	struct moved_pairs pairs = { 0 };

	vec_each (module, modules) {
		const struct device_symbols *symbols = map_get(&repeated, source_of(module))
		                                               ? module_readable_symbols(module)
		                                               : NULL;

		if (!symbols || !symbols->strong.len)
			continue;

		const char *key =
			str_format("%s %s", source_of(module), least_of(&symbols->strong));
		const struct module *first =
			map_add(&firsts, key, module) ? module : map_get(&firsts, key);

		if (object_is_shared(module->object) && !str_equal(first->id, module->id) &&
		    !modules_are_twins(first, module))
			vec_push(&pairs.list,
			         (struct moved_pair){ .first = first,
			                              .later = module,
			                              .variable = least_of(&symbols->variables) });
	}
	return pairs;
}

static struct moved_pairs pairs_in(const struct link *link, const struct selection *selection)
{
	struct modules modules = { 0 };

	if (!selection->libraries_in_use.values.len)
		return (struct moved_pairs){ 0 };
	vec_each (module, &link->modules) {
		bool is_open = module->interposable &&
		               slots_get(&selection->libraries_in_use, module->object->index);

		if (!module->is_runtime && module->backend->links_across_libraries &&
		    (is_open || module_set_has(&selection->modules, module)))
			vec_push(&modules, module);
	}
	return moved_among(&modules);
}

/* The library's own device link has covered it, and goes by the new id too. */
static void take_id(const struct module *copy, const struct module *original)
{
	struct module *changed = (struct module *)copy;

	explain("%s: its %s counts as a copy of that in %s, which has the same code",
	        copy->object->name, source_of(copy), original->object->name);
	vec_each (earlier, &copy->object->links)
		for (size_t i = 0; i < earlier->ids.len; i++)
			if (str_equal(earlier->ids.items[i], copy->id))
				earlier->ids.items[i] = original->id;
	changed->id = original->id;
	changed->bytes = original->bytes;
	changed->codes = original->codes;
	changed->hash = NULL;
}

static bool is_selected(const struct selection *selection, const struct module *module)
{
	return map_get(&selection->modules.by_id, module->id);
}

/*
 * Copies with no variables can stay two, unless they are to be in one image. The first copy yields
 * only to one that cannot, or that has more archs, so this comes to an end.
 */
bool moved_unite(const struct link *link, const struct selection *selection)
{
	struct moved_pairs pairs = pairs_in(link, selection);
	struct map fixed = { 0 }; /* the ids that some copy has to keep */
	bool changed = false;

	vec_each (module, &link->modules)
		if (pairs.list.len && !module->object->identity)
			map_add(&fixed, module->id, module);
	vec_each (pair, &pairs.list) {
		const struct module *first = pair.first, *later = pair.later;

		if (!pair.variable &&
		    !(is_selected(selection, first) && is_selected(selection, later)))
			continue;
		if (!map_get(&fixed, first->id) &&
		    (!later->object->identity || later->codes.len > first->codes.len))
			take_id(first, later);
		else if (later->object->identity)
			take_id(later, first);
		else
			continue;
		changed = true;
	}
	return changed;
}

/* Two copies of a constant do no harm, so it takes a variable that surely changes. */
const char *moved_conflict(const struct moved_pair *pair)
{
	return module_readable_symbols(pair->later)->changing_variable
	               ? twins_conflict(pair->first, pair->later)
	               : NULL;
}

bool moved_check(const struct link *link, const struct selection *selection)
{
	struct moved_pairs pairs = pairs_in(link, selection);
	struct map judged = { 0 };

	vec_each (pair, &pairs.list) {
		const struct object *first = pair.first->object, *later = pair.later->object;
		bool changes = module_readable_symbols(pair.later)->changing_variable;

		if (!pair.variable || link->policy.goal == GOAL_DEVICE_LINK ||
		    !map_add(&judged, str_format("%zu %zu %d", first->index, later->index, changes),
		             first))
			continue;

		const char *why = moved_conflict(&pair);

		if (why)
			return fail("%s: %s", later->name, why);
		if (map_add(&judged, later->name, later))
			warn("%s: it keeps its own %s, as without rdcwrap, since %s has the "
			     "same code from another folder; to share that, link it through "
			     "rdcwrap",
			     later->name, demangle(pair.variable), first->name);
	}
	return true;
}
