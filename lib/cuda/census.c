#include "cuda/census.h"

#include "base/hash.h"
#include "cuda/builtins.h"
#include "cuda/symbols.h"
#include "runtime/library.h"

/* Calls that lead deeper than this count by their names alone. */
#define DEEPEST_CALL 200

/* So does what a first value leads to, past this many pointers. */
#define DEEPEST_POINTER 2

static struct copies *copies_of(struct census *census, const char *name)
{
	struct copies **copies = (void *)map_slot(&census->copies, name);

	return *copies ? *copies : (*copies = NEW(struct copies));
}

static void note_if_contested(struct census *census, struct copies *copies, const char *name)
{
	if (copies->is_contested || !copies->list.len ||
	    (copies->list.len == 1 &&
	     (!copies->strong.holder || copies->strong.holder == copies->list.items[0].holder)))
		return;
	copies->is_contested = true;
	args_add(&census->contested, name);
}

/* The toolkit's functions are alike for all. But LTO would also inline a user's cudaScale(). */
static void count_copies(struct census *census, const struct args *names, struct copy copy)
{
	vec_each (name, names) {
		struct copies *copies = copies_of(census, name);

		if ((copy.origin != CODE_READ_FROM_IR && cuda_is_builtin(name)) ||
		    (copies->list.len &&
		     copies->list.items[copies->list.len - 1].holder == copy.holder))
			continue;
		vec_push(&copies->list, copy);
		note_if_contested(census, copies, name);
	}
}

void census_add(struct census *census, struct copy copy)
{
	const struct device_symbols *symbols = module_symbols(copy.module, copy.code, NULL);

	if (!symbols)
		return;
	count_copies(census, &symbols->weak, copy);
	count_copies(census, &symbols->scratch, copy);
	vec_each (name, &symbols->strong) {
		copies_of(census, name)->strong = copy;
		note_if_contested(census, copies_of(census, name), name);
	}
}

/* ---- What a copy does ---- */

/* Of a symbol, and of all that it reaches and that its holder has a copy of. */
struct behaviour {
	bool is_known;
	uint64_t digest;

	/* It reaches a static variable with a first value, which is either a table or a state. */
	bool has_static_data;
};

struct reading {
	const struct holder *holder;
	struct gpu_code code;
	struct behaviour *behaviours; /* by symbol */
	struct map defined;           /* name -> its struct gpu_symbol, unless that is local */
};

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
		if (symbol.linkage == GPU_WEAK || symbol.linkage == GPU_STRONG)
			map_add(&reading->defined, symbol.name,
			        &reading->code.symbols.items[symbol_at]);
	return reading;
}

const struct gpu_symbol *census_symbol(struct census *census, const struct copy *copy,
                                       const char *name)
{
	return map_get(&reading_of(census, copy)->defined, name);
}

bool census_is_variable(const struct gpu_symbol *symbol)
{
	return symbol->linkage == GPU_WEAK && cuda_may_change(symbol);
}

struct args census_variables(struct census *census, const struct copy *copy, const char *name)
{
	const struct gpu_symbol *all = reading_of(census, copy)->code.symbols.items;
	VEC(const struct gpu_symbol *) reached = { 0 };
	struct map seen = { 0 };
	struct args variables = { 0 };

	vec_push(&reached, census_symbol(census, copy, name));
	vec_each (symbol, &reached) {
		if (census_is_variable(symbol))
			args_add(&variables, symbol->name);
		vec_each (used, &symbol->uses)
			if (map_add(&seen, all[used].name, symbol))
				vec_push(&reached, &all[used]);
	}
	return variables;
}

static struct behaviour walk(struct census *census, struct reading *reading, size_t index,
                             size_t depth);

static struct behaviour behaviour_of(struct census *census, const struct copy *copy,
                                     const char *name, size_t depth)
{
	struct reading *reading = reading_of(census, copy);
	const struct gpu_symbol *symbol = map_get(&reading->defined, name);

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
	bool is_copied = !depth || symbol->linkage == GPU_LOCAL || symbol->linkage == GPU_WEAK;

	/* A static variable with no first value is a state, and its name is its module's alone. */
	if (!is_copied || depth >= DEEPEST_CALL || (is_static && !symbol->digest))
		return walk_elsewhere(census, reading->holder, symbol->name, depth);
	if (behaviour->is_known) /* or under way, for a call that comes back to it */
		return *behaviour;
	*behaviour = (struct behaviour){ .digest = symbol->kind == GPU_SHARED ? symbol->size
		                                                              : symbol->digest,
		                         .is_known = true,
		                         .has_static_data = is_static };
	if (census_is_variable(symbol))
		behaviour->digest =
			hash_mix(behaviour->digest + symbol->size, span_of_str(symbol->name));
	vec_each (used, &symbol->uses) {
		struct behaviour more = walk(census, reading, used, depth + 1);

		behaviour->digest =
			hash_mix(behaviour->digest, span_of(&more.digest, sizeof(more.digest)));
		behaviour->has_static_data |= more.has_static_data;
	}
	return *behaviour;
}

/* ---- Whether two are alike ---- */

static void add_piece(const char *piece, size_t size, void *digest)
{
	*(uint64_t *)digest = hash_mix(*(uint64_t *)digest, span_of(piece, size));
}

/* A digest that any kind of code has alike. A string counts by its text, and the rest by name too.
 */
static uint64_t first_value(const struct gpu_code *code, const char *id,
                            const struct gpu_symbol *symbol, size_t depth)
{
	uint64_t value = symbol->value + symbol->size;

	vec_each (pointer, &symbol->pointers) {
		const struct gpu_symbol *target = &code->symbols.items[pointer.target];
		uint64_t digest = 0;

		if (target->kind == GPU_VARIABLE && target->linkage != GPU_EXTERN &&
		    depth < DEEPEST_POINTER && target->linkage != GPU_STRONG)
			digest = first_value(code, id, target, depth + 1);
		if (!cuda_is_constant(target))
			private_names_respell(target->name, strlen(target->name), id, "", add_piece,
			                      &digest);
		value += hash_mix(digest + pointer.addend,
		                  span_of(&pointer.offset, sizeof(pointer.offset)));
	}
	return value;
}

static uint64_t first_value_of(struct census *census, const struct copy *copy, const char *name)
{
	return first_value(&reading_of(census, copy)->code, copy->module->id,
	                   census_symbol(census, copy, name), 0);
}

/* What LTO made has been compared as IR. */
static bool first_values_differ(struct census *census, const struct copy *one,
                                const struct copy *other, const char *name)
{
	return one->origin != CODE_MADE_BY_LTO && other->origin != CODE_MADE_BY_LTO &&
	       first_value_of(census, one, name) != first_value_of(census, other, name);
}

/* Other code would differ whatever its source. What LTO makes depends on the rest of its file. */
static bool are_comparable(const struct copy *one, const struct copy *other)
{
	return one->origin == other->origin && one->origin != CODE_MADE_BY_LTO &&
	       one->code->kind == other->code->kind && one->code->debug == other->code->debug &&
	       str_equal(one->code->arch, other->code->arch);
}

enum likeness census_compare(struct census *census, const struct copy *one,
                             const struct copy *other, const char *name)
{
	struct behaviour first = behaviour_of(census, one, name, 0),
			 second = behaviour_of(census, other, name, 0);

	if (!second.is_known)
		return LIKENESS_SURE; /* nothing could be done about it */

	bool is_variable = census_is_variable(census_symbol(census, other, name));
	bool has_other_code = first.digest != second.digest && are_comparable(one, other);

	if (!first.is_known)
		return is_variable ? LIKENESS_SURE : LIKENESS_DOUBTFUL;

	/* What a function's own variable points to is part of the function, like a table of cases.
	 */
	if (has_other_code && (!is_variable || str_after(name, CUDA_IN_FUNCTION)))
		return LIKENESS_NONE;
	if (is_variable)
		return first_values_differ(census, one, other, name) ? LIKENESS_NONE
		                                                     : LIKENESS_SURE;
	return first.digest != second.digest || second.has_static_data ? LIKENESS_DOUBTFUL
	                                                               : LIKENESS_SURE;
}
