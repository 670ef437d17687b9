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
 * The new name is as long as the old, so it can be written over that wherever a cubin or PTX has
 * it. Host code registers a kernel by name, and runtime/names.c changes that too. It is only in
 * libraries that have an identity, so the kernels of others keep their names.
 *
 * Variables are left alone: a template's variable is meant to exist once.
 */
#include "cuda/apart.h"

#include "base/diag.h"
#include "base/hash.h"
#include "binary/demangle.h"
#include "cuda/scan.h"
#include "cuda/symbols.h"
#include "runtime/library.h"

#include <ctype.h>
#include <stdlib.h>

#define MANGLED "_Z"

/* Calls that lead deeper than this count by their names alone. */
#define DEEPEST_CALL 200

/* A shared library, or all of the link's own objects. */
struct holder {
	const struct object *library; /* or NULL */
	struct modules modules;
	struct map renamed; /* the old names */
	char tag[APART_TAG_SIZE];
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

struct separator {
	const struct link *link;
	VEC(struct holder *) holders;
	struct map plain_ids; /* of the modules that some library with no identity has */
	struct slots read;    /* by module: its functions, for the arch in hand */
};

/* ---- What a copy does ---- */

struct function {
	uint64_t digest; /* of itself and of all in its module that it reaches */
	bool is_kernel;
};

struct walk {
	struct gpu_code code;
	uint64_t *digests; /* by symbol; 0 until it is reached */
};

static bool is_copied(const struct gpu_symbol *symbol)
{
	return symbol->linkage == GPU_LOCAL ||
	       (symbol->linkage == GPU_WEAK && symbol->kind != GPU_VARIABLE);
}

/* A static variable counts by its name, which is its module's alone. */
static uint64_t digest_of(struct walk *walk, size_t index, size_t depth)
{
	const struct gpu_symbol *symbol = &walk->code.symbols.items[index];

	if (!is_copied(symbol) || depth == DEEPEST_CALL ||
	    (symbol->kind == GPU_VARIABLE && !cuda_is_constant(symbol)))
		return hash_mix(0, span_of_str(symbol->name));
	if (walk->digests[index])
		return walk->digests[index];

	uint64_t digest = symbol->kind == GPU_SHARED ? symbol->size : symbol->digest;

	walk->digests[index] = digest | 1; /* for a call that comes back to it */
	vec_each (used, &symbol->uses) {
		uint64_t more = digest_of(walk, used, depth + 1);

		digest = hash_mix(digest, span_of(&more, sizeof(more)));
	}
	return walk->digests[index] = digest | 1;
}

/* Maps the weak functions, kernels and __shared__ variables to a struct function each. */
static struct map *read_functions(const struct code *code)
{
	struct map *functions = NEW(struct map);
	struct walk walk = { 0 };

	if (code->kind == CODE_LTO || cuda_read_code(code, GPU_WITH_KERNELS, &walk.code))
		return functions;
	walk.digests = arena_array(walk.code.symbols.len + 1, sizeof(*walk.digests));
	vec_each (symbol, &walk.code.symbols) {
		if (symbol.linkage != GPU_WEAK || !is_copied(&symbol))
			continue;

		struct function function = { .digest = digest_of(&walk, symbol_at, 0),
			                     .is_kernel = symbol.kind == GPU_KERNEL };

		map_add(functions, symbol.name, arena_copy(&function, sizeof(function)));
	}
	return functions;
}

/* NULL for a variable, and in LTO IR. */
static const struct function *function_of(struct separator *separator, const struct copy *copy,
                                          const char *name)
{
	if (!slots_get(&separator->read, copy->module->index))
		slots_set(&separator->read, copy->module->index, read_functions(copy->code));
	return map_get(slots_get(&separator->read, copy->module->index), name);
}

/* ---- Which copies get another name ---- */

static bool can_rename(struct separator *separator, const struct copy *copy, const char *name)
{
	const struct function *function =
		copy->holder->library ? function_of(separator, copy, name) : NULL;

	return function &&
	       !(function->is_kernel && map_get(&separator->plain_ids, copy->module->id));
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

	const struct function *kept = function_of(separator, keeper, name);

	vec_each (copy, &copies->list) {
		const struct function *own = function_of(separator, &copy, name);

		if (!own || (kept && kept->digest == own->digest))
			continue;
		if (!can_rename(separator, &copy, name)) {
			if (kept && are_comparable(keeper->code, copy.code))
				return fail(
					"%s: its kernel %s has other code in %s, and %s could keep "
					"only one for both; link it through rdcwrap, or compile "
					"both alike",
					copy.module->object->name, demangle(name),
					keeper->module->object->name, separator->link->output);
		} else if (map_add(&copy.holder->renamed, name, name)) {
			explain("%s: its %s gets another name, as %s has other code for it",
			        copy.module->object->name, demangle(name),
			        keeper->module->object->name);
		}
	}
	return true;
}

/* The weak symbols of one arch. */
struct census {
	struct map copies;
	struct args contested; /* those that several holders have */
};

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
	struct census census = { 0 };

	separator->read = (struct slots){ 0 };
	vec_each (holder, &separator->holders) {
		vec_each (module, &holder->modules) {
			struct copy copy = { holder, module, module_pick(module, arch) };
			const struct device_symbols *symbols =
				copy.code ? module_symbols(module, copy.code, NULL) : NULL;

			if (!symbols)
				continue;
			count_copies(&census, &symbols->weak, copy);
			count_copies(&census, &symbols->scratch, copy);
			for (size_t i = 0; !symbols->opaque && i < symbols->strong.len; i++)
				copies_of(&census, symbols->strong.items[i])->is_overridden = true;
		}
	}
	vec_each (name, &census.contested)
		if (!copies_of(&census, name)->is_overridden &&
		    !settle(separator, name, copies_of(&census, name)))
			return false;
	return true;
}

static void list_holders(struct separator *separator, const struct unit *unit)
{
	struct holder *own = NEW(struct holder);
	struct slots by_object = { 0 };

	vec_push(&separator->holders, own);
	vec_each (library, &unit->sharing.libraries) {
		struct holder *holder = NEW(struct holder);

		holder->library = library;
		vec_push(&separator->holders, holder);
		slots_set(&by_object, library->index, holder);
		vec_each (module, &library->modules)
			if (!library->identity)
				map_add(&separator->plain_ids, module->id, module);
	}
	vec_each (module, &unit->modules.list) {
		struct holder *holder = slots_get(&by_object, module->object->index);

		if (!module->is_runtime)
			vec_push(holder ? &holder->modules : &own->modules, module);
	}
}

/* ---- Renaming ---- */

static bool is_in_name(unsigned char c)
{
	return isalnum(c) || c == '_';
}

/* Returns whether it changed anything. A name can be part of a longer one, as in .text.NAME. */
static bool retag(const struct holder *holder, unsigned char *code, size_t size)
{
	struct span text = span_of(code, size);
	struct buf name = { 0 };
	bool changed = false;

	for (size_t at = 0; (at = span_skip_past(text, at, MANGLED)) < size;) {
		size_t start = at - strlen(MANGLED);

		while (at < size && is_in_name(code[at]))
			at++;
		name.len = 0;
		buf_add(&name, code + start, at - start);
		if ((start && is_in_name(code[start - 1])) ||
		    !map_get(&holder->renamed, buf_text(&name)))
			continue;
		memcpy(code + start, holder->tag, APART_TAG_SIZE);
		changed = true;
	}
	return changed;
}

/* Appends the entry, and returns whether it changed. The output may get it, so it stays packed. */
static bool add_entry(const struct holder *holder, const struct fatbin_entry *entry,
                      struct pieces *entries)
{
	uint64_t flags = entry->header.flags;
	enum codec codec = flags & FATBIN_ZSTD  ? CODEC_ZSTD
	                   : flags & FATBIN_LZ4 ? CODEC_LZ4
	                                        : CODEC_NONE;
	struct span code = { 0 };
	unsigned char *copy = fatbin_entry_code(entry, scratch_of_thread(), &code)
	                              ? NULL
	                              : arena_copy(code.data, code.size);

	if (!copy || !retag(holder, copy, code.size)) {
		pieces_add(entries, entry->bytes);
		return false;
	}

	struct span packed = code = span_of(copy, code.size);

	if (codec) {
		packed = compress_code(codec, EFFORT_LINK, code, scratch_of_thread());
		packed.data = arena_copy(packed.data, packed.size);
	}
	fatbin_add_repacked(entries, entry, codec, packed, code.size);
	return true;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct args *renamed_kernels(const struct holder *holder, const struct module *module)
{
	const struct device_symbols *symbols = module_readable_symbols(module);
	struct args *kernels = NEW(struct args);

	for (size_t i = 0; symbols && i < symbols->kernels.len; i++)
		if (map_get(&holder->renamed, symbols->kernels.items[i]))
			args_add(kernels, str_format("%.*s%s", APART_TAG_SIZE, holder->tag,
			                             symbols->kernels.items[i] + APART_TAG_SIZE));
	if (kernels->len)
		qsort(kernels->items, kernels->len, sizeof(*kernels->items), compare_names);
	return kernels;
}

/* LTO IR cannot be changed, so the copy does without it. Gives NULL if no copy is needed. */
static const struct module *renamed_module(const struct holder *holder, const struct unit *unit,
                                           const struct module *module)
{
	struct pieces entries = { 0 };
	struct fatbin fatbin;
	bool changed = false;

	vec_each (arch, &unit->archs)
		if (module_pick(module, arch) && module_pick(module, arch)->kind == CODE_LTO)
			return NULL;
	vec_each (code, &module->codes)
		if (code->kind != CODE_LTO)
			changed |= add_entry(holder, code->detail, &entries);
	if (!changed)
		return NULL;

	struct module *copy = arena_copy(module, sizeof(*module));
	struct pieces whole = fatbin_build(&entries);

	copy->bytes = pieces_flatten(&whole);
	fatbin_parse(copy->bytes, &fatbin);
	copy->codes = cuda_codes_of(&fatbin);
	copy->detail = renamed_kernels(holder, module);
	return copy;
}

/* By module: the copy that stands for it. */
static struct slots rename_modules(const struct separator *separator, const struct unit *unit)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	struct slots copies = { 0 };
	size_t tags = 0, count = strlen(letters);

	vec_each (holder, &separator->holders) {
		if (!holder->renamed.entries)
			continue;
		holder->tag[0] = letters[count - 1 - tags / count % count];
		holder->tag[1] = letters[tags++ % count];
		vec_each (module, &holder->modules)
			slots_set(&copies, module->index, renamed_module(holder, unit, module));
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

struct args apart_kernels(const struct module *module)
{
	return module->detail ? *(const struct args *)module->detail : (struct args){ 0 };
}
