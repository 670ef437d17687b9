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
 * Host code registers a kernel by name, and runtime/names.c changes that too. It is only in
 * libraries that have an identity, so the kernels of others keep their names.
 *
 * A template's variable is meant to exist once, so of the variables only virtual tables are
 * renamed.
 */
#include "cuda/apart.h"

#include "base/diag.h"
#include "base/hash.h"
#include "binary/demangle.h"
#include "cuda/renamed.h"
#include "cuda/symbols.h"

/* Calls that lead deeper than this count by their names alone. */
#define DEEPEST_CALL 200

/* A shared library, or all of the link's own objects. */
struct holder {
	const struct object *library; /* or NULL */
	struct modules modules;
	struct renaming renaming;
};

/* A holder's definition of a weak symbol, for one arch. */
struct copy {
	struct holder *holder;
	const struct module *module;
	const struct code *code;
};

struct copies {
	VEC(struct copy) list;
	bool is_overridden; /* by a strong definition, which all are meant to use */
};

/* The weak symbols of one arch. */
struct census {
	struct map copies;
	struct args contested; /* those that several holders have */
	struct slots read;     /* by module: its struct reading */
};

struct separator {
	const struct link *link;
	VEC(struct holder *) holders;
	struct map plain_ids; /* of the modules that some library with no identity has */
	struct census census; /* of the arch in hand */
};

/* ---- What a copy does ---- */

/* Of a symbol, and of all that it reaches and that its holder has a copy of. */
struct behaviour {
	uint64_t digest;
	bool is_known, is_kernel;

	/* It reaches a static variable with a first value, which is either a table or a state. */
	bool has_static_data;
};

struct reading {
	const struct holder *holder;
	struct gpu_code code;
	struct behaviour *behaviours; /* by symbol */
	struct map weak;              /* name -> its struct gpu_symbol */
};

/* With -G, the compiler makes a weak variable of each label, as in NAME$2403. */
static bool is_copied(const struct gpu_symbol *symbol)
{
	return symbol->linkage == GPU_LOCAL ||
	       (symbol->linkage == GPU_WEAK &&
	        (symbol->kind != GPU_VARIABLE || str_after(symbol->name, CUDA_VIRTUAL_TABLE) ||
	         strchr(symbol->name, '$')));
}

static struct reading *reading_of(struct census *census, const struct copy *copy)
{
	struct reading *reading = slots_get(&census->read, copy->module->index);

	if (reading)
		return reading;
	slots_set(&census->read, copy->module->index, reading = NEW(struct reading));
	reading->holder = copy->holder;
	if (copy->code->kind == CODE_LTO ||
	    cuda_read_code(copy->code, GPU_WITH_KERNELS, &reading->code))
		return reading;
	reading->behaviours = arena_array(reading->code.symbols.len + 1, sizeof(struct behaviour));
	vec_each (symbol, &reading->code.symbols)
		if (symbol.linkage == GPU_WEAK && is_copied(&symbol))
			map_add(&reading->weak, symbol.name,
			        &reading->code.symbols.items[symbol_at]);
	return reading;
}

static struct behaviour walk(struct census *census, struct reading *reading, size_t index,
                             size_t depth);

/* It is not known for a variable, nor in LTO IR. */
static struct behaviour behaviour_of(struct census *census, const struct copy *copy,
                                     const char *name, size_t depth)
{
	struct reading *reading = reading_of(census, copy);
	const struct gpu_symbol *symbol = map_get(&reading->weak, name);

	return symbol ? walk(census, reading, (size_t)(symbol - reading->code.symbols.items), depth)
	              : (struct behaviour){ 0 };
}

/* What is not copied counts by its name. But an `extern template` has a copy in another module. */
static struct behaviour walk_elsewhere(struct census *census, const struct holder *holder,
                                       const char *name, size_t depth)
{
	const struct copies *copies = map_get(&census->copies, name);
	struct behaviour found = { 0 };

	for (size_t i = 0; copies && copies->list.len > 1 && i < copies->list.len; i++)
		if (copies->list.items[i].holder == holder && depth < DEEPEST_CALL)
			found = behaviour_of(census, &copies->list.items[i], name, depth + 1);
	return found.is_known ? found
	                      : (struct behaviour){ .digest = hash_mix(0, span_of_str(name)) };
}

static struct behaviour walk(struct census *census, struct reading *reading, size_t index,
                             size_t depth)
{
	const struct gpu_symbol *symbol = &reading->code.symbols.items[index];
	struct behaviour *behaviour = &reading->behaviours[index];
	bool is_static = symbol->linkage == GPU_LOCAL && symbol->kind == GPU_VARIABLE &&
	                 !cuda_is_constant(symbol) && !strchr(symbol->name, '$');

	/* A static variable with no first value is a state, and its name is its module's alone. */
	if (!is_copied(symbol) || depth >= DEEPEST_CALL || (is_static && !symbol->digest))
		return walk_elsewhere(census, reading->holder, symbol->name, depth);
	if (behaviour->is_known) /* or under way, for a call that comes back to it */
		return *behaviour;
	*behaviour = (struct behaviour){ .digest = symbol->kind == GPU_SHARED ? symbol->size
		                                                              : symbol->digest,
		                         .is_known = true,
		                         .is_kernel = symbol->kind == GPU_KERNEL,
		                         .has_static_data = is_static };
	vec_each (used, &symbol->uses) {
		struct behaviour more = walk(census, reading, used, depth + 1);

		behaviour->digest =
			hash_mix(behaviour->digest, span_of(&more.digest, sizeof(more.digest)));
		behaviour->has_static_data |= more.has_static_data;
	}
	return *behaviour;
}

/* ---- Which copies get another name ---- */

static bool can_rename(struct separator *separator, const struct copy *copy, const char *name)
{
	if (!copy->holder->library)
		return false;

	struct behaviour own = behaviour_of(&separator->census, copy, name, 0);

	return own.is_known && !(own.is_kernel && map_get(&separator->plain_ids, copy->module->id));
}

/* Code that is of another kind, or for another arch, would differ whatever its source. */
static bool are_comparable(const struct code *one, const struct code *other)
{
	return one->kind == other->kind && one->debug == other->debug &&
	       str_equal(one->arch, other->arch);
}

static bool settle(struct separator *separator, const char *name, const struct copies *copies)
{
	const struct copy *keeper = copies->list.items;

	for (size_t i = copies->list.len; i--;)
		if (!can_rename(separator, &copies->list.items[i], name))
			keeper = &copies->list.items[i];

	struct behaviour kept = behaviour_of(&separator->census, keeper, name, 0);

	vec_each (copy, &copies->list) {
		struct behaviour own = behaviour_of(&separator->census, &copy, name, 0);
		bool is_alike = kept.is_known && kept.digest == own.digest;

		if (copy.holder == keeper->holder || !own.is_known ||
		    (is_alike && !own.has_static_data))
			continue;
		if (!can_rename(separator, &copy, name)) {
			if (kept.is_known && !is_alike && are_comparable(keeper->code, copy.code))
				return fail(
					"%s: its kernel %s has other code in %s, and %s could keep "
					"only one for both; link it through rdcwrap, or compile "
					"both alike",
					copy.module->object->name, demangle(name),
					keeper->module->object->name, separator->link->output);
		} else if (map_add(&copy.holder->renaming.names, name, name)) {
			explain("%s: its %s gets another name, as %s has other code for it",
			        copy.module->object->name, demangle(name),
			        keeper->module->object->name);
		}
	}
	return true;
}

static struct copies *copies_of(struct census *census, const char *name)
{
	struct copies **copies = (void *)map_slot(&census->copies, name);

	return *copies ? *copies : (*copies = NEW(struct copies));
}

/* A name that is not mangled was made weak on purpose, so that another file may replace it. */
static void count_copies(struct census *census, const struct args *names, struct copy copy)
{
	vec_each (name, names) {
		struct copies *copies = str_after(name, MANGLED) ? copies_of(census, name) : NULL;

		if (!copies || (copies->list.len &&
		                copies->list.items[copies->list.len - 1].holder == copy.holder))
			continue;
		vec_push(&copies->list, copy);
		if (copies->list.len == 2)
			args_add(&census->contested, name);
	}
}

static bool settle_arch(struct separator *separator, const char *arch)
{
	struct census *census = &separator->census;

	*census = (struct census){ 0 };
	vec_each (holder, &separator->holders) {
		vec_each (module, &holder->modules) {
			struct copy copy = { holder, module, module_pick(module, arch) };
			const struct device_symbols *symbols =
				copy.code ? module_symbols(module, copy.code, NULL) : NULL;

			if (!symbols)
				continue;
			count_copies(census, &symbols->weak, copy);
			count_copies(census, &symbols->scratch, copy);
			for (size_t i = 0; !symbols->opaque && i < symbols->strong.len; i++)
				copies_of(census, symbols->strong.items[i])->is_overridden = true;
		}
	}
	vec_each (name, &census->contested)
		if (!copies_of(census, name)->is_overridden &&
		    !settle(separator, name, copies_of(census, name)))
			return false;
	return true;
}

/* A module that several libraries have counts as the first one's, whose host functions will run. */
static void list_holders(struct separator *separator, const struct unit *unit)
{
	struct holder *own = NEW(struct holder);
	struct map by_id = { 0 };

	vec_push(&separator->holders, own);
	vec_each (library, &unit->sharing.libraries) {
		struct holder *holder = NEW(struct holder);

		holder->library = library;
		vec_push(&separator->holders, holder);
		vec_each (module, &library->modules) {
			map_add(&by_id, module->id, holder);
			if (!library->identity)
				map_add(&separator->plain_ids, module->id, module);
		}
	}
	vec_each (module, &unit->modules.list) {
		struct holder *holder =
			object_is_shared(module->object) ? map_get(&by_id, module->id) : NULL;

		if (!module->is_runtime)
			vec_push(holder ? &holder->modules : &own->modules, module);
	}
}

/* ---- Renaming ---- */

/* By module: the copy that stands for it. */
static struct slots rename_modules(const struct separator *separator, const struct unit *unit)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	struct slots copies = { 0 };
	size_t tags = 0, count = strlen(letters);

	vec_each (holder, &separator->holders) {
		if (!holder->renaming.names.entries)
			continue;
		holder->renaming.tag[0] = letters[count - 1 - tags / count % count];
		holder->renaming.tag[1] = letters[tags++ % count];
		vec_each (module, &holder->modules)
			slots_set(&copies, module->index,
			          renamed_module(&holder->renaming, unit, module));
	}
	return copies;
}

bool apart_rename(const struct link *link, const struct unit *unit, struct groups *groups)
{
	struct separator separator = { .link = link };
	struct groups renamed = { 0 };

	if (!unit->sharing.libraries.len)
		return true;
	list_holders(&separator, unit);
	vec_each (arch, &unit->archs)
		if (!settle_arch(&separator, arch))
			return false;

	struct slots copies = rename_modules(&separator, unit);

	vec_each (group, groups) {
		struct group *same = NEW(struct group);

		same->needs_runtime = group->needs_runtime;
		vec_each (module, &group->modules.list) {
			const struct module *copy = slots_get(&copies, module->index);

			module_set_add(&same->modules, copy ? copy : module);
		}
		vec_push(&renamed, same);
	}
	*groups = renamed;
	return true;
}
