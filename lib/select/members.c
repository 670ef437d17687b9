/*
 * The device link must cover every module that the host link loads, and every module that those
 * call on the device. Each of the two can add to the other:
 *
 *     main.o   calls solve() on the host
 *     solve.o  has a kernel that calls dot() on the device
 *     dot.o    has dot(), and host code that calls log_it()
 *     log.o    has log_it(), and a kernel of its own
 *
 * With the last three in an archive, the host linker by itself would load only solve.o. But dot.o
 * has to register with the image, so it is pulled in too, and then the linker loads log.o.
 *
 * So this is a closure. The list of modules taken so far is the work list, and each kind of
 * reference has its own place in it, so that every module is looked at once. Questions that cost a
 * run of a tool wait until the free answers are used up.
 *
 * Some drivers take more than is needed: nvcc links every member, and an earlier device link pulls
 * in all that it covers. Programs rely on that for objects that register themselves, so such spare
 * members are taken too. If one breaks the link, select/spares.h finds it.
 */
#include "select/members.h"

#include "base/diag.h"
#include "select/archs.h"
#include "select/moved.h"
#include "select/takeover.h"
#include "select/trial.h"
#include "select/twins.h"

/* How far through the taken modules the device references of one arch have been followed. */
struct front {
	struct layer *layer;
	size_t added, followed;
	bool met_opaque_code;
};

struct selector {
	const struct link *link;
	struct graph *graph;
	const struct lessons *lessons;
	enum members members;
	struct selection *out;

	struct module_set taken;
	struct module_set takeable; /* the first copy of each module that could be taken */

	struct map coverers; /* id -> the earlier device links that cover it */
	struct map covered;  /* id -> the loaded one of those */
	struct slots linked; /* by object: its device links are loaded */
	size_t hosts_followed, links_followed;
	VEC(struct front *) fronts;
	struct map library_variables_seen;
};

static bool is_free(const struct module *module, const void *data)
{
	const struct selector *selector = data;

	return !module->is_runtime && !map_get(&selector->taken.by_id, module->id) &&
	       (!object_is_shared(module->object) || module->backend->links_across_libraries);
}

static bool is_free_member(const struct module *module, const void *selector)
{
	return is_free(module, selector) && !object_is_shared(module->object);
}

static bool has_free_modules(const struct selector *selector)
{
	return selector->taken.list.len < selector->takeable.list.len;
}

static bool mark(struct selector *selector, const struct module *module, const char *why)
{
	if (!module_set_add(&selector->taken, module))
		return false;
	explain("%s: selected, %s", module->object->name, why);
	return true;
}

/* An object comes with all of its modules, and a shared library is taken over whole. */
static void take(struct selector *selector, const struct module *module, const char *why)
{
	const struct object *object = module->object;

	if (!mark(selector, module, why))
		return;
	if (!object_is_shared(object))
		loading_pull(selector->out->loading, object);
	else if (!library_can_be_taken_over(object))
		return;
	vec_each (other, &object->modules)
		if (!other->is_runtime)
			mark(selector, other, "with the rest of its file");
}

static void take_spare(struct selector *selector, const struct module *module, const char *why)
{
	if (selector->members != MEMBERS_AUTO || !module || !is_free_member(module, selector) ||
	    map_get(&selector->lessons->left_out, module->id))
		return;
	take(selector, module, why);
	selector->out->has_spares = true;
}

/* ---- Host references, and earlier device links ---- */

static void load_links(struct selector *selector, const struct object *object)
{
	if (!object->links.len || object_is_shared(object) ||
	    slots_get(&selector->linked, object->index))
		return;
	slots_set(&selector->linked, object->index, object);
	vec_each (earlier, &object->links) {
		vec_push(&selector->out->links, earlier);
		vec_each (id, &earlier->ids) {
			map_add(&selector->covered, id, earlier);
			take_spare(selector, map_get(&selector->takeable.by_id, id),
			           "as an earlier device link covered it");
		}
	}
}

/* To register a module, the linker takes a device link from the same archive if it can. */
static void load_link_for(struct selector *selector, const struct module *module)
{
	const struct earlier_links *links = map_get(&selector->coverers, module->id);

	load_links(selector, module->object);
	if (!links || map_get(&selector->covered, module->id))
		return;

	const struct object *chosen = links->items[0]->object;

	vec_each (earlier, links)
		if (earlier->object->file == module->object->file)
			chosen = earlier->object;
	load_links(selector, chosen);
}

/* Returns whether it took anything. */
static bool follow_host(struct selector *selector)
{
	const struct modules *taken = &selector->taken.list;
	size_t before = taken->len;

	while (selector->links_followed < taken->len)
		load_link_for(selector, taken->items[selector->links_followed++]);
	if (!has_free_modules(selector))
		return taken->len > before;

	const struct objects *loaded = loading_sure(selector->out->loading);

	while (selector->hosts_followed < loaded->len) {
		const struct object *object = loaded->items[selector->hosts_followed++];

		vec_each (module, &object->modules)
			if (is_free(module, selector))
				take(selector, module, "as host code refers to it");
	}
	return taken->len > before;
}

/* ---- Device references ---- */

static void want(struct selector *selector, struct layer *layer, const char *name, const char *user)
{
	const struct module *definer = layer_search(layer, name, is_free, selector);

	if (definer)
		take(selector, definer,
		     diag.explain
		             ? str_format("as it defines %s for the device code of %s", name, user)
		             : "");
}

static void take_overrider(struct selector *selector, struct layer *layer, const char *name)
{
	const struct module *other = layer_search(layer, name, is_free_member, selector);

	if (other && args_has(&layer_add(layer, other)->strong, name) &&
	    !first_among(&layer_symbol(layer, name)->strong, &selector->taken) &&
	    mark(selector, other, str_format("as it replaces the weak %s", name)))
		map_add(&selector->out->device_only, other->id, other);
}

/* Follows the references of one more module. Returns false if there is none. */
static bool advance(struct selector *selector, struct front *front)
{
	const struct modules *taken = &selector->taken.list;

	if (front->followed == taken->len || !has_free_modules(selector))
		return false;

	const struct module *module = taken->items[front->followed++];
	const struct device_symbols *symbols = layer_add(front->layer, module);

	front->met_opaque_code |= symbols->opaque;
	while (front->added < taken->len)
		layer_add(front->layer, taken->items[front->added++]);
	vec_each (name, &symbols->undefined)
		if (layer_wants(front->layer, name, &selector->taken))
			want(selector, front->layer, name, module->object->name);
	if (selector->link->policy.overrides_weak == module->backend &&
	    selector->members == MEMBERS_AUTO)
		vec_each (name, &symbols->weak)
			take_overrider(selector, front->layer, name);
	return true;
}

static void follow_references(struct selector *selector)
{
	for (bool more = true; more;) {
		more = follow_host(selector);
		vec_each (front, &selector->fronts)
			more = more || advance(selector, front);
	}
}

static struct front *front_for(struct selector *selector, const struct backend *backend,
                               const char *arch)
{
	struct layer *layer = graph_layer(selector->graph, backend, arch);

	vec_each (front, &selector->fronts)
		if (front->layer == layer)
			return front;
	vec_push(&selector->fronts,
	         arena_copy(&(struct front){ .layer = layer }, sizeof(struct front)));
	return selector->fronts.items[selector->fronts.len - 1];
}

/* ---- What costs more to find out ---- */

static void take_for_variable(struct selector *selector, const struct module *copy,
                              const char *name, const struct object *other)
{
	if (!copy->interposable || !is_free(copy, selector) ||
	    !slots_get(&selector->out->libraries_in_use, copy->object->index))
		return;
	vec_push(&selector->out->shared, (struct common_variable){ name, copy->object, other });
	take(selector, copy, str_format("as it shares %s with %s", name, other->name));
}

/* A template's variable is defined wherever it is used, so nothing refers to its other copies. */
static void take_libraries_sharing_variables(struct selector *selector, struct layer *layer)
{
	bool any = false;

	vec_each (module, &selector->link->modules) {
		if (module->interposable && is_free(module, selector)) {
			layer_add(layer, module);
			any = true;
		}
	}
	for (size_t i = 0; any && i < selector->taken.list.len; i++) {
		const struct module *module = selector->taken.list.items[i];

		vec_each (name, &layer_add(layer, module)->variables) {
			const struct modules *copies = &layer_symbol(layer, name)->weak;

			if (copies->len < 2 ||
			    !map_add(&selector->library_variables_seen, name, name))
				continue;
			vec_each (copy, copies)
				take_for_variable(selector, copy, name, module->object);
		}
	}
}

static bool take_for_backend(struct selector *selector, const struct backend *backend)
{
	struct unit unit = { .backend = backend, .selection = selector->out };
	size_t before = selector->taken.list.len;
	struct args missing = { 0 };
	struct front *front = NULL;
	bool opaque = false;

	vec_each (module, &selector->taken.list)
		if (module->backend == backend)
			module_set_add(&unit.modules, module);
	if (!unit.modules.list.len || !has_free_modules(selector))
		return true;
	if (!archs_in_question(selector->link, backend, &unit.modules.list, &unit.archs))
		return false;
	vec_each (arch, &unit.archs)
		front = front_for(selector, backend, arch);
	follow_references(selector);
	if (front && !selector->lessons->keeps_own_variables)
		take_libraries_sharing_variables(selector, front->layer);
	vec_each (other, &selector->fronts)
		opaque |= other->met_opaque_code && other->layer->backend == backend;
	if (!front || !opaque || selector->taken.list.len > before || !backend->find_missing)
		return true;
	if (!backend->find_missing(selector->link, &unit, &missing))
		return false;
	vec_each (name, &missing)
		if (!layer_definer(front->layer, name, &selector->taken))
			want(selector, front->layer, name, "an LTO object");
	return true;
}

static void take_entangled_libraries(struct selector *selector)
{
	const struct link *link = selector->link;

	if (!link->modules.len ||
	    !object_is_shared(link->modules.items[link->modules.len - 1]->object))
		return;

	struct slots in_use = libraries_in_use(link, selector->out->loading, &selector->taken,
	                                       !selector->lessons->skips_unused_libraries);

	selector->out->libraries_in_use = in_use;
	selector->out->twins = twins_among(link, &in_use);

	struct map owners = libraries_owners(link, selector->out);

	vec_each (library, &link->libraries.list) {
		const char *why = slots_get(&in_use, library->index)
		                          ? library_entanglement(link, selector->out, library,
		                                                 &owners, &selector->taken)
		                          : NULL;

		vec_each (module, &library->modules)
			if (why && is_free(module, selector))
				take(selector, module, why);
	}
	if (selector->lessons->keeps_own_variables)
		return;

	struct common_variables common = libraries_common_variables(link, selector->out, &owners);

	vec_each (variable, &common) {
		vec_each (module, &variable.library->modules)
			take_for_variable(selector, module, variable.name, variable.other);
		vec_each (module, &variable.other->modules)
			take_for_variable(selector, module, variable.name, variable.library);
	}
}

static bool take_doubtful(struct selector *selector)
{
	struct modules doubtful = { 0 }, loaded = { 0 };

	vec_each (module, &selector->link->modules)
		if (is_free_member(module, selector) &&
		    loading_of(selector->out->loading, module->object) == LOAD_MAYBE)
			vec_push(&doubtful, module);
	if (selector->link->policy.goal == GOAL_DEVICE_LINK)
		loaded = doubtful;
	else if (doubtful.len &&
	         !trial_find_loaded(selector->link, &selector->taken.list, &doubtful, &loaded))
		return false;
	vec_each (module, &loaded)
		take(selector, module, "as the linker loads it");
	return true;
}

static bool take_needed(struct selector *selector)
{
	const struct modules *taken = &selector->taken.list;
	size_t at_last_trial = SIZE_MAX;

	for (size_t before = SIZE_MAX; taken->len != before && !selector->graph->failed;) {
		before = taken->len;
		follow_references(selector);
		take_entangled_libraries(selector);
		each_backend (backend, selector->link->loader->backends)
			if (!take_for_backend(selector, backend))
				return false;
		if (taken->len != before || taken->len == at_last_trial)
			continue;
		if (!take_doubtful(selector))
			return false;
		at_last_trial = taken->len;
	}
	return !selector->graph->failed;
}

/* ---- Where the closure starts ---- */

/* Like nvcc, this passes over members that an earlier link covers, or that suit none of its archs.
 */
static bool take_every_member(struct selector *selector, const struct backend *backend)
{
	const struct link *link = selector->link;
	struct slots seen = { 0 };
	struct args asked = { 0 };
	bool has_asked = false;

	vec_each (input, &link->inputs.list)
		if (input->seen_by_driver)
			slots_set(&seen, input->file->index, input);
	vec_each (module, &link->modules) {
		const struct earlier_links *links = map_get(&selector->coverers, module->id);

		if (module->backend != backend || !is_free_member(module, selector) ||
		    !slots_get(&seen, module->object->file->index) ||
		    (links && links->items[0]->maker != MAKER_PLACEHOLDER))
			continue;
		if (!has_asked && !archs_asked(link, backend, &asked))
			return false;
		has_asked = true;
		if (!asked.len || archs_serve(&asked, module))
			take_spare(selector, module, link->policy.keeps_members);
	}
	return true;
}

static void list_candidates(struct selector *selector)
{
	vec_each (module, &selector->link->modules)
		if (module->object->eager || is_free(module, selector))
			module_set_add(&selector->takeable, module);
	vec_each (object, &selector->link->inputs.objects) {
		for (size_t i = 0; !object_is_shared(object) && i < object->links.len; i++) {
			vec_each (id, &object->links.items[i]->ids) {
				struct earlier_links **links =
					(void *)map_slot(&selector->coverers, id);

				if (!*links)
					*links = NEW(struct earlier_links);
				vec_push(*links, object->links.items[i]);
			}
		}
	}
}

/* Damage in a member that may never be loaded matters only if it could hide device code. */
static bool check_objects(const struct link *link, struct loading *loading)
{
	bool strict = link_has_device_code(link);

	vec_each (object, &link->inputs.objects)
		if (object->fault && !object_is_shared(object) &&
		    (strict || loading_of(loading, object) != LOAD_NEVER))
			return object_check(object);
	return true;
}

static bool select_once(struct graph *graph, enum members members, const struct lessons *lessons,
                        struct selection *out)
{
	const struct link *link = graph->link;
	struct selector selector = {
		.link = link, .graph = graph, .lessons = lessons, .members = members, .out = out
	};

	*out = (struct selection){ .loading = loading_new(link) };
	if (!check_objects(link, out->loading))
		return false;
	list_candidates(&selector);
	vec_each (module, &link->modules)
		if (module->object->eager)
			take(&selector, module, "as it is on the line");
	vec_each (module, &link->modules)
		if (members == MEMBERS_ALL && is_free_member(module, &selector))
			take(&selector, module, "as members is all");
	vec_each (object, &link->inputs.objects)
		if (object->eager)
			load_links(&selector, object);
	each_backend (backend, link->loader->backends)
		if (link->policy.keeps_members && members == MEMBERS_AUTO &&
		    !take_every_member(&selector, backend))
			return false;
	if (!take_needed(&selector))
		return false;

	vec_each (module, &link->modules) {
		if (module_set_has(&selector.taken, module))
			module_set_add(&out->modules, module);
		else if (!module->is_runtime)
			explain("%s: not selected, as %s", module->object->name,
			        map_get(&selector.taken.by_id, module->id) ? "another copy is"
			                                                   : "nothing needs it");
	}
	return true;
}

bool members_select(struct graph *graph, enum members members, const struct lessons *lessons,
                    struct selection *out)
{
	while (select_once(graph, members, lessons, out)) {
		if (!moved_unite(graph->link, out))
			return true;
		graph->layers = (struct map){ 0 }; /* some modules have other code now */
	}
	return false;
}
