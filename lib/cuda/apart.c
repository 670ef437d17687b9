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
 * A template's variable is meant to exist once. It is renamed only if its first values differ, and
 * then runtime/host_symbols.c and cuda/inline_users.h see that each file's host code means its own.
 *
 * LTO merges by name too, before it inlines, and IR cannot be renamed. So unless all copies are
 * seen to be alike, each file's IR is first made into PTX by itself, as in the file's own link.
 */
#include "cuda/apart.h"

#include "base/diag.h"
#include "binary/demangle.h"
#include "cuda/census.h"
#include "cuda/inline_users.h"
#include "cuda/ir.h"
#include "cuda/ir_compile.h"
#include "cuda/lto_apart.h"
#include "cuda/renamed.h"
#include "cuda/symbols.h"

/* A shared library, or all of the link's own objects. */
struct holder {
	const struct object *library;      /* or NULL */
	const struct object *plain_holder; /* one with no identity that has a module of its */
	size_t index;
	struct renaming renaming;
	char tag[RENAMED_TAG_SIZE];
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
	struct map unlike_in_ir; /* functions that cannot be renamed, but that LTO may inline */
	struct map declarers;    /* loading_undefined, once it is needed */
	struct map split;        /* the renamed variables that host code can name */
	struct map reached;      /* a name -> which of those it is or uses, as struct args */
	struct slots renamed;    /* by module: what stands for it */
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
static bool is_registered(const struct object *library, const struct gpu_symbol *symbol)
{
	struct elf_section strings = { 0 };

	if (!census_is_variable(symbol))
		return symbol->kind == GPU_KERNEL;
	return elf_find(&library->elf, ".rodata", &strings) &&
	       memmem(strings.data.data, strings.data.size, symbol->name, strlen(symbol->name) + 1);
}

/* A name that is not mangled could be part of anything in the code, so cannot be searched for. */
static bool can_rename(struct separator *separator, const struct copy *copy, const char *name)
{
	if (!str_after(name, MANGLED))
		return false;

	const struct gpu_symbol *symbol = census_symbol(&separator->census, copy, name);
	const struct object *plain = copy->origin == CODE_MADE_BY_LTO
	                                     ? copy->holder->plain_holder
	                                     : map_get(&separator->plain_holders, copy->module->id);

	return symbol && !(plain && is_registered(plain, symbol));
}

/* For a copy that has to keep its name, though it may not be like the keeper's. */
static bool check_merging(struct separator *separator, const struct copy *keeper,
                          const struct copy *copy, const char *name, enum likeness likeness)
{
	const struct gpu_symbol *symbol = census_symbol(&separator->census, copy, name),
				*kept = census_symbol(&separator->census, keeper, name);
	bool is_mangled = str_after(name, MANGLED);

	if (symbol->kind == GPU_FUNCTION &&
	    (copy->origin == CODE_READ_FROM_IR || keeper->origin == CODE_READ_FROM_IR)) {
		separator->why_not_one_lto = str_format("their %s may differ", name);
		if (likeness == LIKENESS_NONE)
			map_add(&separator->unlike_in_ir, name, name);
		return true;
	}
	if ((likeness != LIKENESS_NONE && !map_get(&separator->unlike_in_ir, name)) ||
	    !(is_mangled || symbol->is_used || (kept && kept->is_used)))
		return true;
	return fail("%s: its %s %s has %s in %s, and %s could keep only one for both; %s, or "
	            "compile both alike",
	            copy->module->object->name,
	            symbol->kind == GPU_KERNEL     ? "kernel"
	            : symbol->kind == GPU_FUNCTION ? "function"
	                                           : "variable",
	            demangle(name),
	            symbol->kind == GPU_VARIABLE ? "another first value" : "other code",
	            keeper->module->object->name, separator->link->output,
	            is_mangled ? "link it through rdcwrap" : "make it static");
}

/*
 * A program that only declares a variable may get a copy of its host symbol from the linker, which
 * is then neither file's. Nor is it clear which of the two it means.
 */
static bool check_declarers(struct separator *separator, const struct copy *keeper,
                            const struct copy *copy, const char *name)
{
	if (separator->link->inputs.shared || !keeper->holder->library)
		return true;
	if (!separator->declarers.entries)
		separator->declarers = loading_undefined(separator->unit->selection->loading);

	const struct object *declarer = map_get(&separator->declarers, name);

	return !declarer ||
	       fail("%s: its host code names %s, which has one first value in %s and another in "
	            "%s; compile both alike",
	            declarer->name, demangle(name), keeper->module->object->name,
	            copy->module->object->name);
}

/* Copies of a variable that are like each other stay one, under the first one's new name. */
static bool rename_copy(struct separator *separator, const struct copies *copies,
                        const struct copy *keeper, const struct copy *copy, const char *name)
{
	struct census *census = &separator->census;
	bool is_variable = census_is_variable(census_symbol(census, copy, name));
	const char *tag = NULL;

	if (map_get(&copy->holder->renaming.tags, name))
		return true;
	if (is_variable && !check_declarers(separator, keeper, copy, name))
		return false;
	for (const struct copy *other = copies->list.items; is_variable && !tag && other < copy;
	     other++)
		if (other != keeper && census_compare(census, other, copy, name) == LIKENESS_SURE)
			tag = map_get(&other->holder->renaming.tags, name);
	explain("%s: its %s gets another name, as %s has other code for it",
	        copy->module->object->name, demangle(name), keeper->module->object->name);
	renaming_add(&copy->holder->renaming, name, tag ? tag : copy->holder->tag);
	if (is_variable && !str_after(name, CUDA_IN_FUNCTION))
		map_add(&separator->split, name, name);
	separator->why_not_one_lto = "some of their symbols get other names";
	return true;
}

/* A library's counts only if it is exported. */
static bool has_host_symbol(const struct copy *copy, const char *name)
{
	vec_each (symbol, &object_symbols(copy->module->object)->list)
		if (symbol.defined && !(copy->holder->library && symbol.bound_locally) &&
		    str_equal(symbol.name, name))
			return true;
	return false;
}

/*
 * A function that was declared weak has a host stub, and an inline one has none. Where host code
 * would go by another file's definition, device code does so too.
 */
static bool yields_to_strong(struct separator *separator, const struct copy *copy, const char *name)
{
	const struct gpu_symbol *symbol = census_symbol(&separator->census, copy, name);

	return !symbol || symbol->kind != GPU_FUNCTION || has_host_symbol(copy, name);
}

static const struct copy *keeper_of(struct separator *separator, const struct copies *copies,
                                    const char *name)
{
	if (copies->strong.holder)
		return &copies->strong;
	vec_each (copy, &copies->list)
		if (!copy.holder->library || !can_rename(separator, &copy, name))
			return &copies->list.items[copy_at];
	return copies->list.items;
}

static bool settle(struct separator *separator, const char *name, const struct copies *copies)
{
	const struct copy *keeper = keeper_of(separator, copies, name),
			  *end = copies->list.items + copies->list.len;

	for (const struct copy *copy = copies->list.items; copy < end; copy++) {
		if (copy->holder == keeper->holder)
			continue;
		if (keeper == &copies->strong && yields_to_strong(separator, copy, name)) {
			/* It still does not where it is inlined. */
			if (copy->origin == CODE_READ_FROM_IR)
				separator->why_not_one_lto =
					str_format("%s is weak in only some", demangle(name));
			continue;
		}

		enum likeness likeness = census_compare(&separator->census, keeper, copy, name);

		if (likeness != LIKENESS_SURE &&
		    !(can_rename(separator, copy, name)
		              ? rename_copy(separator, copies, keeper, copy, name)
		              : check_merging(separator, keeper, copy, name, likeness)))
			return false;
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

/* For a name that host code registers and that some holder has changed. */
static void note_reach(struct separator *separator, const char *name, const struct copies *copies)
{
	struct census *census = &separator->census;

	vec_each (copy, &copies->list) {
		const struct gpu_symbol *symbol = census_symbol(census, &copy, name);

		if (!symbol || !map_get(&copy.holder->renaming.tags, name) ||
		    !(symbol->kind == GPU_KERNEL || map_get(&separator->split, name)))
			continue;

		struct args all = census_variables(census, &copy, name), *split = NEW(struct args);

		vec_each (variable, &all)
			if (map_get(&separator->split, variable))
				args_add(split, variable);
		map_add(&separator->reached, name, split);
		return;
	}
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
	vec_each (name, &separator->census.contested)
		if (!settle(separator, name, map_get(&separator->census.copies, name)))
			return false;
	if (separator->split.entries)
		vec_each (name, &separator->census.contested)
			note_reach(separator, name, map_get(&separator->census.copies, name));
	return true;
}

/* ---- LTO ---- */

/* Why the IR cannot all be optimised as one, or NULL if it can or there is none. */
static const char *why_apart(const struct separator *separator)
{
	const char *options = NULL;

	vec_each (arch, &separator->options->lto_archs) {
		vec_each (module, &separator->unit->modules.list) {
			const struct code *ir = unit_options_ir(separator->options, module, arch);

			if (ir && options && !str_equal(options, ir_options(ir)))
				return "they were compiled with different options";
			options = ir ? ir_options(ir) : options;
		}
	}
	if (options && !ir_shows_every_function(separator->options->lto))
		return "this toolkit does not show all of their functions";
	return options ? separator->why_not_one_lto : NULL;
}

/* The PTX can have functions that the IR did not show, so it is compared too. */
static bool compile_apart(struct separator *separator, struct jobs *jobs, struct apart *out)
{
	struct slots files = { 0 };
	const char *why = why_apart(separator);

	if (!why)
		return true;
	explain("each file has its own LTO, as %s", why);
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

/* ---- Host code ---- */

static void add_disagreements(const struct separator *separator, const struct holder *one,
                              const struct holder *other, struct disagreement *out)
{
	vec_each (name, &one->renaming.list) {
		const struct args *variables = map_get(&separator->reached, name);

		for (size_t i = 0; variables && i < variables->len; i++) {
			const char *variable = variables->items[i];

			if (map_get(&one->renaming.tags, variable) !=
			            map_get(&other->renaming.tags, variable) &&
			    map_add(&out->variables, name, variable))
				args_add(&out->names, name);
		}
	}
}

/* The holders are in the order in which they are loaded. */
static bool check_host_code(const struct separator *separator)
{
	struct objects own = modules_own_objects(&separator->unit->modules.list);

	vec_each (later, &separator->holders) {
		for (size_t i = 0; i < later->index; i++) {
			const struct holder *first = separator->holders.items[i];
			struct disagreement files = { .later = later->library };

			if (first->library)
				vec_push(&files.first, first->library);
			else
				files.first = own;
			add_disagreements(separator, first, later, &files);
			add_disagreements(separator, later, first, &files);
			if (files.names.len && !inline_users_check(&files))
				return false;
		}
	}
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
		holder->tag[0] = letters[count - 1 - tags / count % count];
		holder->tag[1] = letters[tags++ % count];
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

	if (!unit->sharing.libraries.len || !list_holders(&separator))
		return true;
	vec_each (arch, &unit->archs)
		if (!settle_arch(&separator, &out->groups, arch))
			return false;
	if (!compile_apart(&separator, jobs, out))
		return false;
	out->fails_apart_too = !check_host_code(&separator);
	if (out->fails_apart_too)
		return false;
	choose_tags(&separator);
	rename_in(&separator, &out->groups);
	vec_each (arch, &options->lto_archs)
		if (out->compiled.entries)
			rename_in(&separator, map_get(&out->compiled, arch));
	return true;
}
