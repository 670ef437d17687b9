#include "select/archs.h"

#include "base/diag.h"
#include "binary/demangle.h"

bool archs_asked(const struct link *link, const struct backend *backend, struct args *out)
{
	*out = (struct args){ 0 };
	return !backend->asked_archs || backend->asked_archs(link, out);
}

/* A vendor's archive has every arch, so its archs count only where the user's objects have none. */
static struct args union_of(const struct modules *modules)
{
	struct args users = { 0 }, vendors = { 0 };

	vec_each (module, modules)
		vec_each (code, &module->codes)
			args_add_new(module->object->file->vendor ? &vendors : &users, code->arch);
	args_sort(users.len ? &users : &vendors);
	return users.len ? users : vendors;
}

bool archs_in_question(const struct link *link, const struct backend *backend,
                       const struct modules *modules, struct args *out)
{
	if (!archs_asked(link, backend, out))
		return false;
	if (!out->len)
		*out = union_of(modules);
	return true;
}

bool archs_serve(const struct args *archs, const struct module *module)
{
	vec_each (arch, archs)
		if (module_pick(module, arch))
			return true;
	return !module->codes.len;
}

static struct module_set lacking(const struct unit *unit, const char *arch)
{
	struct module_set without = { 0 };

	vec_each (module, &unit->modules.list)
		if (module->codes.len && !module_pick(module, arch))
			module_set_add(&without, module);
	return without;
}

static bool covers_users_module(const struct earlier_link *earlier, const struct unit *unit)
{
	vec_each (id, &earlier->ids) {
		const struct module *module = map_get(&unit->modules.by_id, id);

		if (module && !module->object->file->vendor)
			return true;
	}
	return false;
}

/* With or without a suffix, as in sm_90a. */
static bool is_listed(const struct args *archs, const char *arch)
{
	vec_each (listed, archs)
		if (str_after(arch, listed))
			return true;
	return false;
}

/* An earlier device link may have made machine code from PTX or IR, for archs of its own. */
static void add_generated(const struct unit *unit, struct args *archs)
{
	struct args tried = { 0 };

	vec_each (earlier, &unit->replaces) {
		vec_each (code, &earlier->codes) {
			if (code->kind != CODE_MACHINE || is_listed(archs, code->arch) ||
			    args_has(&tried, code->arch) || !covers_users_module(earlier, unit))
				continue;
			args_add(&tried, code->arch);
			if (!lacking(unit, code->arch).list.len)
				args_add(archs, code->arch);
		}
	}
	args_sort(archs);
}

/* The module's symbols for its own first arch. */
static const struct device_symbols *own_symbols(struct graph *graph, const struct module *module)
{
	return layer_add(graph_layer(graph, module->backend, module->codes.items[0]->arch), module);
}

/* The one of `without`, which lack the arch in question, that defines the symbol for another. */
static const struct module *definer_elsewhere(struct graph *graph, const struct unit *unit,
                                              const struct args *others, const char *name,
                                              const struct module_set *without)
{
	const struct module *definer = NULL;

	vec_each (arch, others)
		if (!definer)
			definer = layer_definer(graph_layer(graph, unit->backend, arch), name,
			                        without);
	return definer;
}

/* Why the arch cannot be linked, or NULL. A symbol that no arch has is not the arch's fault. */
static const char *obstacle(struct graph *graph, const struct unit *unit, const char *arch)
{
	struct module_set without = lacking(unit, arch);
	struct layer *layer = graph_layer(graph, unit->backend, arch);
	const struct module *callable = NULL, *definer;
	struct args others = { 0 };

	if (!without.list.len)
		return NULL;
	vec_each (module, &without.list) {
		const struct device_symbols *symbols = own_symbols(graph, module);

		vec_each (code, &module->codes) {
			args_add_new(&others, code->arch);
			layer_add(graph_layer(graph, unit->backend, code->arch), module);
		}
		if (!callable && symbols->strong.len > symbols->kernels.len)
			callable = module;
	}
	layer_add_all(layer, &unit->modules.list);
	vec_each (module, &unit->modules.list) {
		vec_each (name, &layer_add(layer, module)->undefined)
			if (layer_wants(layer, name, &unit->modules) &&
			    (definer = definer_elsewhere(graph, unit, &others, name, &without)))
				return str_format("%s has no code for it, and %s needs its %s",
				                  definer->object->name, module->object->name,
				                  demangle(name));
		if (callable && layer_add(layer, module)->opaque)
			return str_format(
				"%s has no code for it, and the LTO code of %s may need it",
				callable->object->name, module->object->name);
	}
	return NULL;
}

bool archs_can_link(struct graph *graph, const struct unit *unit)
{
	vec_each (arch, &unit->archs)
		if (obstacle(graph, unit, arch))
			return false;
	return true;
}

static bool check_kernels(struct graph *graph, const struct args *archs,
                          const struct module *module)
{
	struct args lost = { 0 };

	vec_each (arch, archs)
		if (module->codes.len && !module_pick(module, arch))
			args_add(&lost, arch);
	if (!lost.len || !own_symbols(graph, module)->kernels.len)
		return true;

	const struct args *kernels = &own_symbols(graph, module)->kernels;
	struct args own = codes_archs(&module->codes);

	if (lost.len == archs->len)
		return fail("%s: its kernels are compiled for %s, but the link is for %s, so none "
		            "could launch; compile it for those archs, or link for its own",
		            module->object->name, args_join(&own, ", "), args_join(&lost, ", "));
	warn("%s: no code for %s, so %s%s will not launch there; compile it for that arch too",
	     module->object->name, args_join(&lost, ", "), demangle(kernels->items[0]),
	     kernels->len > 1 ? str_format(" and %zu more kernels", kernels->len - 1) : "");
	return true;
}

static bool infer(struct graph *graph, const struct unit *unit, struct args *out)
{
	const struct backend *backend = unit->backend;
	struct args candidates = union_of(&unit->modules.list), dropped = { 0 };

	add_generated(unit, &candidates);
	if (backend->prune_archs &&
	    !backend->prune_archs(graph->link, &unit->modules.list, &candidates))
		return false;
	vec_each (arch, &candidates) {
		const char *why = obstacle(graph, unit, arch);

		if (why)
			args_add(&dropped, str_format("%s is dropped: %s", arch, why));
		else
			args_add(out, arch);
	}
	if (!out->len && dropped.len)
		return fail(
			"no arch can be linked; compile the objects for an arch in common\n  %s",
			args_join(&dropped, "\n  "));
	vec_each (why, &dropped)
		warn("%s; compile both for the same archs", why);
	return true;
}

bool archs_choose(struct graph *graph, const struct unit *unit, struct args *out)
{
	/* Libraries that only share a variable keep their archs, as they do without rdcwrap. */
	bool is_for_variables = unit->selection->shared.len && !unit_own_module(unit);

	if (!is_for_variables && !archs_asked(graph->link, unit->backend, out))
		return false;

	bool asked = out->len;

	if (!asked && !infer(graph, unit, out))
		return false;
	explain("the %s archs are %s, from %s", unit->backend->name, args_join(out, ", "),
	        asked ? "the line or the settings" : "the objects");
	vec_each (module, &unit->modules.list)
		if (!check_kernels(graph, out, module))
			return false;
	return !graph->failed;
}
