#include "cuda/census.h"

#include "base/hash.h"
#include "cuda/symbols.h"

/* Calls that lead deeper than this count by their names alone. */
#define DEEPEST_CALL 200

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

void census_add(struct census *census, struct copy copy)
{
	const struct device_symbols *symbols = module_symbols(copy.module, copy.code, NULL);

	if (!symbols)
		return;
	count_copies(census, &symbols->weak, copy);
	count_copies(census, &symbols->scratch, copy);
	vec_each (name, &symbols->strong)
		copies_of(census, name)->is_overridden = true;
}

/* ---- What a copy does ---- */

struct reading {
	const struct holder *holder;
	struct gpu_code code;
	struct behaviour *behaviours; /* by symbol */
	struct map weak;              /* name -> its struct gpu_symbol */
};

/* Virtual tables and the compiler's constants go with the code. */
static bool is_shared_variable(const struct gpu_symbol *symbol)
{
	return symbol->linkage == GPU_WEAK && symbol->kind == GPU_VARIABLE &&
	       !str_after(symbol->name, CUDA_VIRTUAL_TABLE) && !cuda_is_constant(symbol);
}

static struct reading *reading_of(struct census *census, const struct copy *copy)
{
	struct reading *reading = slots_get(&census->read, copy->module->index);

	if (reading)
		return reading;
	slots_set(&census->read, copy->module->index, reading = NEW(struct reading));
	reading->holder = copy->holder;
	if (cuda_read_code(copy->code, GPU_WITH_KERNELS, &reading->code))
		return reading;
	reading->behaviours = arena_array(reading->code.symbols.len + 1, sizeof(struct behaviour));
	vec_each (symbol, &reading->code.symbols)
		if (symbol.linkage == GPU_WEAK)
			map_add(&reading->weak, symbol.name,
			        &reading->code.symbols.items[symbol_at]);
	return reading;
}

static struct behaviour walk(struct census *census, struct reading *reading, size_t index,
                             size_t depth);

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
	bool is_copied = symbol->linkage == GPU_LOCAL || symbol->linkage == GPU_WEAK;

	/* A static variable with no first value is a state, and its name is its module's alone. */
	if (!is_copied || depth >= DEEPEST_CALL || (is_static && !symbol->digest))
		return walk_elsewhere(census, reading->holder, symbol->name, depth);
	if (behaviour->is_known) /* or under way, for a call that comes back to it */
		return *behaviour;
	*behaviour = (struct behaviour){ .digest = symbol->kind == GPU_SHARED ? symbol->size
		                                                              : symbol->digest,
		                         .is_known = true,
		                         .is_kernel = symbol->kind == GPU_KERNEL,
		                         .has_static_data = is_static,
		                         .is_variable = is_shared_variable(symbol) };
	if (symbol->kind == GPU_VARIABLE)
		behaviour->value = symbol->value + symbol->size;
	if (behaviour->is_variable)
		behaviour->digest =
			hash_mix(behaviour->digest + symbol->size, span_of_str(symbol->name));
	vec_each (used, &symbol->uses) {
		struct behaviour more = walk(census, reading, used, depth + 1);

		behaviour->digest =
			hash_mix(behaviour->digest, span_of(&more.digest, sizeof(more.digest)));
		behaviour->has_static_data |= more.has_static_data;
		if (symbol->kind == GPU_VARIABLE)
			behaviour->value += more.value;
	}
	return *behaviour;
}

struct behaviour census_behaviour(struct census *census, const struct copy *copy, const char *name)
{
	return behaviour_of(census, copy, name, 0);
}
