/*
 * A template or an inline function is in every module that uses it, and nvlink keeps one copy. But
 * two libraries may have compiled it with different macros. Each ran its own code while it had its
 * own image, and must go on doing so when both are taken over into one.
 *
 * So where a library's copy is not like the one that keeps the name, nvlink gets the library's
 * modules with another name for it:
 *
 *     libleft.so     _Z3addIiEvPT_
 *     libright.so    Za3addIiEvPT_
 *
 * Host code registers a kernel or variable by name, and runtime/names.c changes that too. It is
 * only in libraries that have an identity, so what others register keeps its name.
 *
 * A template's variable is meant to exist once. It is renamed only if its first values differ.
 *
 * LTO merges by name too, before it inlines, and IR cannot be renamed. So unless all copies are
 * seen to be alike, each file's IR is first made into PTX by itself, as in the file's own link.
 */
#include "cuda/apart.h"

#include "base/diag.h"
#include "binary/demangle.h"
#include "cuda/census.h"
#include "cuda/ir.h"
#include "cuda/lto_apart.h"
#include "cuda/renamed.h"
#include "cuda/two_runtimes.h"

/* A shared library, or all of the link's own objects. */
struct holder {
	const struct object *library; /* or NULL */
	const struct object
		*plain_holder; /* a library with no identity that has one of its modules */
	size_t index;
	struct renaming renaming;
};

struct separator {
	const struct link *link;
	const struct unit *unit;
	const struct unit_options *options;
	VEC(struct holder *) holders;
	struct map holders_by_id;
	struct map plain_holders; /* id -> a library with no identity that has the module */
	struct census census;     /* of the arch in hand */
	const char *why_not_one_lto;
	struct slots renamed; /* by module: what stands for it */
};

static struct holder *holder_of(const struct separator *separator, const struct module *module)
{
	struct holder *holder = object_is_shared(module->object)
	                                ? map_get(&separator->holders_by_id, module->id)
	                                : NULL;

	return holder ? holder : separator->holders.items[0];
}

/*
 * Returns whether more than one has code. A module that several libraries have counts as the first
 * one's, whose host functions will run.
 */
static bool list_holders(struct separator *separator)
{
	const struct holder *first = NULL;
	bool has_several = false;

	vec_push(&separator->holders, NEW(struct holder));
	vec_each (library, &separator->unit->sharing.libraries) {
		struct holder *holder = NEW(struct holder);

		*holder = (struct holder){ .library = library, .index = separator->holders.len };
		vec_push(&separator->holders, holder);
		vec_each (module, &library->modules) {
			map_add(&separator->holders_by_id, module->id, holder);
			if (!library->identity && !module->is_runtime &&
			    map_add(&separator->plain_holders, module->id, library))
				holder_of(separator, module)->plain_holder = library;
		}
	}
	vec_each (module, &separator->unit->modules.list) {
		if (module->is_runtime)
			continue;
		first = first ? first : holder_of(separator, module);
		has_several |= holder_of(separator, module) != first;
	}
	return has_several;
}

/* ---- Which copies get another name ---- */

/* Host code knows nothing of a function's static variables, nor of constants from headers. */
static bool is_registered(const struct object *library, const struct behaviour *behaviour,
                          const char *name)
{
	struct elf_section strings = { 0 };

	if (!behaviour->is_variable)
		return behaviour->is_kernel;
	return elf_find(&library->elf, ".rodata", &strings) &&
	       memmem(strings.data.data, strings.data.size, name, strlen(name) + 1);
}

static bool can_rename(struct separator *separator, const struct copy *copy, const char *name)
{
	if (!copy->holder->library)
		return false;

	struct behaviour own = census_behaviour(&separator->census, copy, name);
	const struct object *plain = copy->origin == CODE_MADE_BY_LTO
	                                     ? copy->holder->plain_holder
	                                     : map_get(&separator->plain_holders, copy->module->id);

	return own.is_known && !(plain && is_registered(plain, &own, name));
}

/* Other code would differ whatever its source. What LTO makes depends on the rest of its file. */
static bool are_comparable(const struct copy *one, const struct copy *other)
{
	return one->origin == other->origin && one->origin != CODE_MADE_BY_LTO &&
	       one->code->kind == other->code->kind && one->code->debug == other->code->debug &&
	       str_equal(one->code->arch, other->code->arch);
}

enum likeness {
	LIKENESS_SURE,
	LIKENESS_DOUBTFUL, /* so two copies are safer, though one may well do */
	LIKENESS_NONE,
};

static enum likeness compare(struct census *census, const struct copy *keeper,
                             const struct copy *copy, const char *name)
{
	struct behaviour kept = census_behaviour(census, keeper, name),
			 own = census_behaviour(census, copy, name);

	if (!kept.is_known || !own.is_known)
		return own.is_known && !own.is_variable ? LIKENESS_DOUBTFUL : LIKENESS_SURE;
	if ((own.is_variable && kept.value != own.value) ||
	    (kept.digest != own.digest && are_comparable(keeper, copy)))
		return LIKENESS_NONE;
	return own.is_variable || (kept.digest == own.digest && !own.has_static_data)
	               ? LIKENESS_SURE
	               : LIKENESS_DOUBTFUL;
}

static bool refuse(struct separator *separator, const struct copy *keeper, const struct copy *copy,
                   const char *name)
{
	bool is_kernel = census_behaviour(&separator->census, copy, name).is_kernel;

	return fail("%s: its %s %s has %s in %s, and %s could keep only one for both; link it "
	            "through rdcwrap, or compile both alike",
	            copy->module->object->name, is_kernel ? "kernel" : "variable", demangle(name),
	            is_kernel ? "other code" : "another first value", keeper->module->object->name,
	            separator->link->output);
}

static bool exports(const struct copy *copy, const char *name)
{
	vec_each (symbol, &object_symbols(copy->module->object)->list)
		if (symbol.defined && !symbol.bound_locally && str_equal(symbol.name, name))
			return true;
	return false;
}

/* Host code names a variable by a host symbol, which before CUDA 13 is one for all files. */
static bool check_host_symbol(const struct separator *separator, const struct copy *keeper,
                              const struct copy *copy, const char *name)
{
	const struct object *library = copy->module->object;
	bool is_used = args_has(&module_symbols(copy->module, copy->code, NULL)->managed, name);

	if (!exports(keeper, name) || !exports(copy, name) || object_is_symbolic(library))
		return true;
	vec_each (module, &separator->unit->modules.list)
		if (holder_of(separator, module) == keeper->holder ||
		    holder_of(separator, module) == copy->holder)
			is_used = is_used || two_runtimes_looks_up(module->object);
	return !is_used ||
	       fail("%s: its variable %s has another first value in %s, and their host code would "
	            "use "
	            "one for both; hide that name with a version script, or compile both alike",
	            library->name, demangle(name), keeper->module->object->name);
}

static bool settle(struct separator *separator, const char *name, const struct copies *copies)
{
	const struct copy *keeper = copies->list.items;

	for (size_t i = copies->list.len; i--;)
		if (!can_rename(separator, &copies->list.items[i], name))
			keeper = &copies->list.items[i];
	vec_each (copy, &copies->list) {
		enum likeness likeness = compare(&separator->census, keeper, &copy, name);

		if (copy.holder == keeper->holder || likeness == LIKENESS_SURE)
			continue;
		if (!can_rename(separator, &copy, name)) {
			if (likeness == LIKENESS_NONE)
				return refuse(separator, keeper, &copy, name);
		} else if (renaming_add(&copy.holder->renaming, name)) {
			if (census_behaviour(&separator->census, &copy, name).is_variable &&
			    !check_host_symbol(separator, keeper, &copy, name))
				return false;
			explain("%s: its %s gets another name, as %s has other code for it",
			        copy.module->object->name, demangle(name),
			        keeper->module->object->name);
			separator->why_not_one_lto = "some of their symbols get other names";
		}
	}
	return true;
}

static void count_module(struct separator *separator, const struct module *module, const char *arch)
{
	const struct code *ir = unit_options_ir(separator->options, module, arch);
	struct copy copy = {
		.holder = holder_of(separator, module),
		.module = module,
		.code = ir ? ir_as_ptx(module, ir) : module_pick(module, arch),
		.origin = ir                                                  ? CODE_READ_FROM_IR
		          : module_set_has(&separator->unit->modules, module) ? CODE_AS_COMPILED
		                                                              : CODE_MADE_BY_LTO,
	};

	if (ir && !copy.code)
		separator->why_not_one_lto =
			str_format("the IR of %s was not read", module->object->name);
	if (copy.code && copy.code->kind != CODE_LTO && !module->is_runtime)
		census_add(&separator->census, copy);
}

static bool settle_arch(struct separator *separator, const struct groups *groups, const char *arch)
{
	struct modules *by_holder = arena_array(separator->holders.len, sizeof(*by_holder));

	separator->census = (struct census){ 0 };
	vec_each (group, groups)
		vec_each (module, &group->modules.list)
			vec_push(&by_holder[holder_of(separator, module)->index], module);
	for (size_t i = 0; i < separator->holders.len; i++)
		vec_each (module, &by_holder[i])
			count_module(separator, module, arch);
	vec_each (name, &separator->census.contested) {
		const struct copies *copies = map_get(&separator->census.copies, name);

		if (!copies->is_overridden && !settle(separator, name, copies))
			return false;
	}
	return true;
}

/* ---- LTO ---- */

/* Whether the device link would take any IR. Notes reasons why it cannot all be optimised as one.
 */
static bool check_ir(struct separator *separator)
{
	const char *options = NULL;

	vec_each (arch, &separator->options->lto_archs) {
		vec_each (module, &separator->unit->modules.list) {
			const struct code *ir = unit_options_ir(separator->options, module, arch);

			if (ir && options && !str_equal(options, ir_options(ir)))
				separator->why_not_one_lto =
					"they were compiled with different options";
			options = ir ? ir_options(ir) : options;
		}
	}
	if (options && !ir_shows_every_function(separator->options->lto))
		separator->why_not_one_lto = "this toolkit does not show all of their functions";
	return options;
}

/* The PTX can have functions that the IR did not show, so it is compared too. */
static bool compile_apart(struct separator *separator, struct jobs *jobs, struct apart *out)
{
	struct slots files = { 0 };

	explain("each file has its own LTO, as %s", separator->why_not_one_lto);
	vec_each (module, &separator->unit->modules.list)
		slots_set(&files, module->index, holder_of(separator, module)->library);
	if (!lto_apart_compile(separator->link, separator->options, &out->groups, &files, jobs,
	                       &out->compiled))
		return false;
	vec_each (arch, &separator->options->lto_archs)
		if (out->compiled.entries &&
		    !settle_arch(separator, map_get(&out->compiled, arch), arch))
			return false;
	return true;
}

/* ---- Renaming ---- */

static void choose_tags(const struct separator *separator)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	size_t tags = 0, count = strlen(letters);

	vec_each (holder, &separator->holders) {
		if (!holder->renaming.list.len)
			continue;
		holder->renaming.tag[0] = letters[count - 1 - tags / count % count];
		holder->renaming.tag[1] = letters[tags++ % count];
	}
}

static const struct module *renamed(struct separator *separator, const struct module *module)
{
	const struct renaming *renaming = &holder_of(separator, module)->renaming;

	if (!renaming->list.len || module->is_runtime)
		return module;
	if (!slots_get(&separator->renamed, module->index))
		slots_set(&separator->renamed, module->index, renamed_module(renaming, module));
	return slots_get(&separator->renamed, module->index);
}

static void rename_in(struct separator *separator, struct groups *groups)
{
	struct groups all = { 0 };

	vec_each (group, groups) {
		struct group *same = NEW(struct group);

		same->needs_runtime = group->needs_runtime;
		vec_each (module, &group->modules.list)
			module_set_add(&same->modules, renamed(separator, module));
		vec_push(&all, same);
	}
	*groups = all;
}

bool apart_plan(const struct link *link, const struct unit *unit,
                const struct unit_options *options, struct jobs *jobs, struct apart *out)
{
	struct separator separator = { .link = link, .unit = unit, .options = options };

	if (!list_holders(&separator))
		return true;
	vec_each (arch, &unit->archs)
		if (!settle_arch(&separator, &out->groups, arch))
			return false;
	if (check_ir(&separator) && separator.why_not_one_lto &&
	    !compile_apart(&separator, jobs, out))
		return false;
	choose_tags(&separator);
	rename_in(&separator, &out->groups);
	vec_each (arch, &options->lto_archs)
		if (out->compiled.entries)
			rename_in(&separator, map_get(&out->compiled, arch));
	return true;
}
