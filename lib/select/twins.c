/*
 * A module's id does not depend on its code. So if libfloat.so and libdouble.so are built from one
 * source, the dynamic loader sends the modules of both to the first one's device link.
 *
 * Libraries that have an identity see that at load time, and each registers its own image. What is
 * left to refuse is a library that has none, a kernel, variable or host function that both export
 * by one name, and two twins that would have to be in one image.
 */
#include "select/twins.h"

#include "base/diag.h"
#include "base/hash.h"
#include "binary/demangle.h"

#define KEEP_ITS_OWN "link it with -Wl,-Bsymbolic to keep its own"

/* LTO IR has a digest of its own only where its arch has no other code, and that can be pruned. */
uint64_t twins_target(const struct module *module, const struct code *code)
{
	bool stands_alone =
		code->kind == CODE_LTO && module_code_digest(module, code).defines_symbols;

	return hash_mix(code->kind << 1 | stands_alone, span_of_str(code->arch));
}

bool modules_are_twins(const struct module *one, const struct module *other)
{
	bool compared = false;

	if (span_equal(one->bytes, other->bytes))
		return false;
	vec_each (code, &one->codes) {
		vec_each (twin, &other->codes) {
			if (twins_target(one, code) != twins_target(other, twin))
				continue;

			struct code_digest own = module_code_digest(one, code),
					   theirs = module_code_digest(other, twin);

			/* Copies of one id may come to register with each other's image unasked. */
			if (own.value != theirs.value ||
			    (own.spelling != theirs.spelling && str_equal(one->id, other->id)))
				return true;
			compared = true;
		}
	}
	return !compared && one->codes.len && other->codes.len &&
	       (module_digest(one).defines_symbols || module_digest(other).defines_symbols);
}

static bool is_in_library(const struct module *module, const struct slots *in_use)
{
	return !module->is_runtime && module->backend->links_across_libraries &&
	       object_is_shared(module->object) && slots_get(in_use, module->object->index);
}

/* Adds the module to the list of its id, and gives those that were there before. */
static struct modules earlier_copies(struct map *copies, const struct module *module)
{
	struct modules **list = (void *)map_slot(copies, module->id);

	if (!*list)
		*list = NEW(struct modules);

	struct modules before = **list;

	vec_push(*list, module);
	return before;
}

struct slots twins_among(const struct link *link, const struct slots *in_use)
{
	struct slots twins = { 0 };
	struct map copies = { 0 };

	vec_each (module, &link->modules) {
		if (!is_in_library(module, in_use) || !module->interposable)
			continue;

		struct modules before = earlier_copies(&copies, module);

		vec_each (first, &before) {
			if (!modules_are_twins(first, module))
				continue;
			slots_set(&twins, first->object->index, first);
			slots_set(&twins, module->object->index, module);
		}
	}
	return twins;
}

/* A kernel or variable for which the library's host code would get another file's symbol. */
static const char *confused_name(const struct object *library, const struct map *preempted)
{
	vec_each (module, &library->modules) {
		const struct device_symbols *symbols =
			module->codes.len ? module_symbols(module, module->codes.items[0], NULL)
					  : NULL;

		if (!symbols)
			continue;
		vec_each (name, &symbols->kernels)
			if (map_get(preempted, name) && args_has(&symbols->strong, name))
				return name;
		vec_each (name, &symbols->variables)
			if (map_get(preempted, name))
				return name;
	}
	return NULL;
}

/* The other file's copy of a host function would work on that file's kernels and variables. */
static const char *confused_function(const struct module *module, const struct map *preempted)
{
	vec_each (symbol, &object_symbols(module->object)->list)
		if (symbol.defined && symbol.is_function && !symbol.weak &&
		    map_get(preempted, symbol.name) &&
		    !str_after(symbol.name, module->backend->entry_prefix))
			return symbol.name;
	return NULL;
}

static const char *confusion(const char *name, const struct module *later,
                             const struct module *first, const char *remedy)
{
	return str_format("it would use the %s of %s, another build of the same source (%s); %s",
	                  demangle(name), first->object->name, later->id, remedy);
}

/* -Bsymbolic leaves nothing to confuse but a template's variables. */
static const char *symbolic_conflict(const struct module *first, const struct module *later)
{
	struct objects both = { 0 };
	struct common_variables common = { 0 };

	vec_push(&both, first->object);
	vec_push(&both, later->object);
	later->backend->find_common_variables(&both, &(struct map){ 0 }, &common);
	return common.len ? confusion(common.items[0].name, later, first, "hide that name") : NULL;
}

const char *twins_conflict(const struct module *first, const struct module *later)
{
	if (object_is_symbolic(later->object))
		return symbolic_conflict(first, later);

	struct map open = object_preemptible(later->object, ""), preempted = { 0 };
	const char *name;

	vec_each (symbol, &object_symbols(first->object)->list)
		if (symbol.defined && !symbol.bound_locally && map_get(&open, symbol.name))
			map_add(&preempted, symbol.name, first);
	if (map_get(&preempted, str_format("%s%s", later->backend->entry_prefix, later->id)) &&
	    !(first->object->identity && later->object->identity))
		return str_format("its kernels would run the code in %s, another build of the same "
		                  "source (%s); link both through rdcwrap, or " KEEP_ITS_OWN,
		                  first->object->name, later->id);
	if ((name = confused_name(later->object, &preempted)) ||
	    (later->interposable && (name = confused_function(later, &preempted))))
		return confusion(name, later, first, "hide that name, or " KEEP_ITS_OWN);
	return NULL;
}

/* Whether the library's copy will register with the device link that has the other one. */
static bool joins(const struct module *copy, const struct module *linked,
                  const struct selection *selection)
{
	vec_each (module, &copy->object->modules)
		if (module_set_has(&selection->modules, module))
			return copy->interposable || copy->object->identity;
	return copy->interposable && !(linked->object->identity && copy->object->identity);
}

/* A library whose variables this one took over, and that the link takes over too; or NULL. */
static const char *contested_base(const struct link *link, const struct selection *selection,
                                  const struct object *library)
{
	vec_each (earlier, &library->links) {
		vec_each (taken, &earlier->libraries) {
			const struct object *base = library_taken(&link->libraries, &taken);

			for (size_t i = 0; base && taken.shares_state && i < base->modules.len; i++)
				if (module_set_has(&selection->modules, base->modules.items[i]))
					return base->name;
		}
	}
	return NULL;
}

/* `copy` is in a library, and `linked` is its twin in the link's image. */
static bool check_linked_twin(const struct link *link, const struct selection *selection,
                              const struct module *copy, const struct module *linked)
{
	const char *base = contested_base(link, selection, copy->object);

	if (joins(copy, linked, selection))
		return fail("%s: its kernels would run the code in %s, another build of the same "
		            "source (%s); build both alike, or " KEEP_ITS_OWN,
		            copy->object->name, linked->object->name, copy->id);
	return !base || fail("%s: the device variables of %s would exist twice, since it cannot be "
	                     "in one image with %s, another build of the same source (%s); give "
	                     "the two builds' kernels and device functions different names",
	                     copy->object->name, base, linked->object->name, copy->id);
}

bool twins_check(const struct link *link, const struct selection *selection)
{
	struct map copies = { 0 }, judged = { 0 };

	if (!selection->libraries_in_use.values.len || link->policy.goal == GOAL_DEVICE_LINK)
		return true;
	vec_each (module, &link->modules) {
		if (!is_in_library(module, &selection->libraries_in_use))
			continue;

		const struct module *linked = map_get(&selection->modules.by_id, module->id);
		struct modules before = earlier_copies(&copies, module);
		const char *why;

		if (linked && linked != module && modules_are_twins(linked, module) &&
		    !check_linked_twin(link, selection, module, linked))
			return false;
		vec_each (first, &before)
			if (modules_are_twins(first, module) &&
			    map_add(&judged,
			            str_format("%zu %zu", first->object->index,
			                       module->object->index),
			            first) &&
			    (why = twins_conflict(first, module)))
				return fail("%s: %s", module->object->name, why);
	}
	return true;
}
