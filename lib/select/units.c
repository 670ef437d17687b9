#include "select/units.h"

#include "base/diag.h"
#include "select/archs.h"
#include "select/earlier.h"
#include "select/interpose.h"
#include "select/moved.h"
#include "select/partition.h"
#include "select/twins.h"

static struct unit *unit_new(const struct backend *backend, const struct selection *selection)
{
	return arena_copy(&(struct unit){ .backend = backend, .selection = selection },
	                  sizeof(struct unit));
}

/*
 * A link that is kept normally goes first on the line, like a new one, where its references pull
 * in the members that it covers. One that is part of a library or a larger object stays there.
 */
static bool stays_in_place(const struct link *link, const struct claim *claim)
{
	const struct earlier_link *earlier = claim->earlier;

	return claim->fate == FATE_KEPT &&
	       (link->policy.goal == GOAL_DEVICE_LINK || !earlier->object->is_only_link ||
	        earlier->object->links.len > 1 ||
	        (claim->in_archive && !earlier->has_foreign_code));
}

static void inherit(struct unit *unit, const struct claim *claim)
{
	vec_push(&unit->replaces, claim->earlier);
	vec_each (earlier, &claim->shadowed)
		vec_push(&unit->replaces, earlier);
	unit->doubtful |= claim->redo == REDO_PERHAPS;
}

static struct unit *unit_for_claim(const struct claim *claim, const struct selection *selection)
{
	struct unit *unit = unit_new(claim->earlier->backend, selection);

	inherit(unit, claim);
	unit->mirrors = true;
	unit->archs = claim->archs;
	if (claim->fate == FATE_KEPT) {
		unit->reused = claim->earlier;
		if (!unit->archs.len)
			unit->archs = codes_archs(&claim->earlier->codes);
	}
	return unit;
}

static bool replaces_an_image(const struct unit *unit)
{
	vec_each (earlier, &unit->replaces)
		if (earlier->maker != MAKER_PLACEHOLDER)
			return true;
	return false;
}

static bool finish_unit(struct graph *graph, const struct lessons *lessons, struct unit *unit,
                        struct units *out)
{
	bool links = !unit->reused && !unit->deferred && unit->modules.list.len;

	vec_push(&out->list, unit);
	vec_each (module, &unit->modules.list)
		if (links && !module->bytes.size)
			return fail(
				"%s: its relocatable device code was removed after an earlier "
				"device link, which is not in this link; add that, or rebuild it "
				"without pruning",
				module->object->name);

	/* An earlier link's archs cannot stand if a module has since been rebuilt for fewer. */
	if (links && !archs_can_link(graph, unit))
		unit->archs = (struct args){ 0 };
	if ((links && !unit->archs.len && !archs_choose(graph, unit, &unit->archs)) ||
	    !interpose_check(graph, unit, &unit->sharing))
		return false;
	if (links)
		unit->groups = partition(graph, unit, lessons);
	return !graph->failed;
}

static bool divide(struct graph *graph, const struct selection *selection,
                   const struct lessons *lessons, const struct backend *backend, struct units *out)
{
	const struct link *link = graph->link;
	struct unit *rest = unit_new(backend, selection);
	struct module_set modules = { 0 };
	struct claims claims = { 0 };
	struct map homes = { 0 }; /* id -> its unit */
	VEC(struct unit *) apart = { 0 };

	vec_each (module, &selection->modules.list)
		if (module->backend == backend)
			module_set_add(&modules, module);
	if (modules.list.len && !earlier_judge(graph, selection, lessons, &modules, &claims))
		return false;
	vec_each (claim, &claims.list) {
		struct unit *unit =
			claim->fate == FATE_OPENED ? rest : unit_for_claim(claim, selection);

		if (unit == rest)
			inherit(rest, claim);
		else if (stays_in_place(link, claim))
			vec_push(&out->kept, claim->earlier);
		else
			vec_push(&apart, unit);
		vec_each (module, &claim->modules.list)
			map_add(&homes, module->id, unit);
	}
	vec_each (module, &modules.list) {
		struct unit *home = map_get(&homes, module->id);

		module_set_add(home ? &home->modules : &rest->modules, module);
	}
	rest->mirrors = claims.list.len == 1 && rest->replaces.len &&
	                rest->modules.list.len == claims.list.items[0]->modules.list.len &&
	                rest->modules.list.len == claims.list.items[0]->earlier->ids.len;
	rest->deferred = backend->links_across_libraries &&
	                 (lessons->defers ||
	                  (link_deferral(link) == DEFER_ALWAYS && !replaces_an_image(rest)));
	if (rest->modules.list.len || link->policy.goal == GOAL_DEVICE_LINK)
		vec_push(&apart, rest);
	vec_each (unit, &apart)
		if (!finish_unit(graph, lessons, unit, out))
			return false;
	return true;
}

bool units_divide(struct graph *graph, const struct selection *selection,
                  const struct lessons *lessons, struct units *out)
{
	const struct policy *policy = &graph->link->policy;

	*out = (struct units){ 0 };
	if (!twins_check(graph->link, selection) || !moved_check(graph->link, selection))
		return false;
	each_backend (backend, graph->link->loader->backends)
		if ((policy->goal != GOAL_DEVICE_LINK || backend == policy->gpu_driver) &&
		    !divide(graph, selection, lessons, backend, out))
			return false;
	return true;
}
