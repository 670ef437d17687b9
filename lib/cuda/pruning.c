/*
 * Each module lists the kernels and variables that its host code names. If nvlink is given nothing
 * but modules, it drops all others, and LTO folds their values in. If it is also given other host
 * code, it keeps everything. We give it only modules, and often only some, so it has to be told:
 *
 * - A link that nvcc would not have pruned keeps everything.
 * - One that does an earlier link again keeps what that had, whether it was pruned or not.
 * - An image keeps what any host code outside its own modules refers to.
 */
#include "cuda/pruning.h"

#include "binary/cubin_symbols.h"
#include "cuda/module.h"

#define FILLER "__rdcwrap_no_such_kernel"

static bool has_other_host_code(const struct link *link, const struct unit *unit)
{
	if ((link->inputs.shared && !link->policy.gpu_driver) ||
	    (unit->mirrors && unit->modules.list.len < unit->selection->modules.list.len))
		return true;
	vec_each (object, &link->inputs.objects)
		if (!object_is_shared(object) && !object->modules.len && !object->links.len &&
		    !file_is_runtime(object->file))
			return true;
	return false;
}

/* Returns false if the link has no machine code that shows them. */
static bool add_survivors(const struct earlier_link *earlier, struct map *wanted)
{
	bool any = false;

	vec_each (code, &earlier->codes) {
		struct gpu_code read;
		struct span bytes;

		if (code->kind != CODE_MACHINE || !code->detail ||
		    fatbin_entry_code(code->detail, scratch_of_thread(), &bytes) ||
		    cubin_symbols(bytes, GPU_WITHOUT_KERNELS, &read))
			return false;
		vec_each (symbol, &read.symbols) {
			any |= symbol.kind == GPU_KERNEL;
			if (symbol.kind == GPU_KERNEL || symbol.kind == GPU_VARIABLE)
				map_add(wanted, symbol.name, symbol.name);
		}
	}
	return any;
}

/* The names that the link's host code leaves undefined, or NULL if some could refer to anything. */
static const struct map *host_references(const struct link *link)
{
	static const struct link *known;
	static struct map *names;

	if (known == link)
		return names;
	known = link;
	names = NEW(struct map);
	vec_each (object, &link->inputs.objects) {
		if (object->file->vendor)
			continue;
		if (object_symbols(object)->opaque)
			return names = NULL;
		vec_each (symbol, &object_symbols(object)->list)
			if (!symbol.defined)
				map_add(names, symbol.name, symbol.name);
	}
	return names;
}

/* Whether the unit does again a link that lacks some of its kernels or variables, or may. */
static bool was_pruned(const struct unit *unit, struct map *wanted)
{
	if (!unit->mirrors || !add_survivors(unit->replaces.items[0], wanted))
		return false;
	vec_each (module, &unit->modules.list) {
		const struct code *code = module_pick(module, unit->archs.items[0]);
		const struct device_symbols *symbols =
			code ? module_symbols(module, code, NULL) : NULL;

		if (!symbols || module->is_runtime)
			continue;
		if (symbols->opaque)
			return true;
		vec_each (name, &symbols->kernels)
			if (!map_get(wanted, name))
				return true;
		vec_each (name, &symbols->variables)
			if (!map_get(wanted, name))
				return true;
	}
	return false;
}

static bool names_a_kernel(const struct module *module)
{
	struct host_info info = cuda_host_info(module);

	for (size_t i = 0; i < info.count; i++)
		if (str_after(info.sections[i].name, ".nvHRK") &&
		    fatbin_skip_padding(info.sections[i].data).size)
			return true;
	return false;
}

struct pruning pruning_choose(const struct link *link, const struct unit *unit)
{
	struct pruning pruning = { 0 };
	bool has_others = has_other_host_code(link, unit);

	vec_each (module, &unit->modules.list)
		pruning.keeps_all |= object_is_shared(module->object);
	if (pruning.keeps_all || (has_others && !was_pruned(unit, &pruning.survivors)))
		return (struct pruning){ .keeps_all = true };
	if (!has_others && unit->groups.len < 2)
		return pruning;
	if (!(pruning.references = host_references(link)))
		return (struct pruning){ .keeps_all = true };
	vec_each (module, &unit->modules.list)
		pruning.needs_filler |= unit->groups.len > 1 && names_a_kernel(module);
	return pruning;
}

static void add_if_wanted(const struct pruning *pruning, const char *name, struct buf *list)
{
	if (map_get(&pruning->survivors, name) || map_get(pruning->references, name))
		buf_add(list, name, strlen(name) + 1);
}

struct span pruning_list(const struct pruning *pruning, const struct unit *unit,
                         const struct modules *modules)
{
	struct buf list = { 0 };

	if (pruning->needs_filler)
		buf_add(&list, FILLER, sizeof(FILLER));
	for (size_t i = 0; pruning->references && i < modules->len; i++) {
		const struct module *module = modules->items[i];
		const struct code *code = module_pick(module, unit->archs.items[0]);
		const struct device_symbols *symbols =
			module_symbols(module, code ? code : module->codes.items[0], NULL);

		if (!symbols || symbols->opaque) {
			vec_each (symbol, &object_symbols(module->object)->list)
				if (symbol.defined)
					add_if_wanted(pruning, symbol.name, &list);
			continue;
		}
		vec_each (name, &symbols->kernels)
			add_if_wanted(pruning, name, &list);
		vec_each (name, &symbols->variables)
			add_if_wanted(pruning, name, &list);
	}
	return buf_span(&list);
}
