/*
 * Say libone.so and libtwo.so both instantiate sort<int>, for different archs or with different
 * macros. Each exports a weak host function for it, so libtwo.so launches libone.so's kernel.
 * Likewise with a template's variable, its cudaMemcpyToSymbol may write to the copy in libone.so.
 *
 * C++ libraries have thousands of weak functions in common, and opening device code is slow. So the
 * cheap questions come first: which names do both export, which of those does the later one also
 * have as text, to register it by, and which of those does it look up through the dynamic loader.
 */
#include "cuda/rivals.h"

#include "base/diag.h"
#include "base/hash.h"
#include "binary/demangle.h"
#include "binary/fatbin.h"
#include "binary/ptx.h"

/* A kernel's code in one entry of a fat binary. */
struct kernel_code {
	const char *name;
	const struct fatbin_entry *entry;
	uint64_t digest;
};

struct kernel_codes {
	VEC(struct kernel_code) list;
};

/* A library can have gigabytes of cubins, so nothing is read of those but the wanted kernels. */
static struct kernel_codes kernels_of(const struct fatbin_entry *entry, const struct map *wanted)
{
	struct kernel_codes kernels = { 0 };
	struct span bytes;
	struct elf cubin;

	if (entry->header.kind == FATBIN_LTO ||
	    fatbin_entry_code(entry, scratch_of_thread(), &bytes))
		return kernels;
	if (entry->header.kind == FATBIN_PTX) {
		struct gpu_code ptx = ptx_parse(bytes, GPU_WITH_KERNELS);

		vec_each (symbol, &ptx.symbols)
			if (symbol.linkage != GPU_EXTERN && map_get(wanted, symbol.name))
				vec_push(&kernels.list,
				         (struct kernel_code){ symbol.name, entry, symbol.digest });
		return kernels;
	}
	for (size_t i = !elf_parse(bytes, &cubin); i && i < cubin.section_count; i++) {
		struct elf_section section = elf_section(&cubin, i);
		const char *name = str_after(section.name, ".text.");

		if (name && (name = map_get(wanted, name)))
			vec_push(&kernels.list,
			         (struct kernel_code){ name, entry, hash_mix(0, section.data) });
	}
	return kernels;
}

/* Moves the fat binary's kernels from `wanted` to `found`, and gives their number. */
static size_t take_kernels(const struct fatbin *fatbin, struct map *wanted, struct map *found)
{
	struct args here = { 0 };

	/* All archs have the same kernels, so one tells whether to open the others. */
	for (size_t i = 0; i < fatbin->entries.len && (!i || here.len); i++) {
		struct kernel_codes kernels = kernels_of(&fatbin->entries.items[i], wanted);

		vec_each (kernel, &kernels.list) {
			if (map_add(found, kernel.name, NEW(struct kernel_codes)))
				args_add(&here, kernel.name);

			struct kernel_codes *codes = map_get(found, kernel.name);

			vec_push(&codes->list, kernel);
		}
	}
	vec_each (name, &here)
		*map_slot(wanted, name) = NULL;
	return here.len;
}

/* Maps names to their code. Modules come first, since a device link writes addresses into it. */
static struct map find_kernels(const struct object *library, const struct args *names)
{
	static const char *const sections[] = { CUDA_MODULE_SECTION, CUDA_IMAGE_SECTION };
	struct map wanted = { 0 }, found = { 0 };
	size_t left = names->len;

	vec_each (name, names)
		map_add(&wanted, name, name);
	for (size_t i = 0; i < COUNT(sections); i++) {
		struct elf_section section = { 0 };
		struct fatbin fatbin;

		elf_find(&library->elf, sections[i], &section);
		for (struct span rest = section.data;
		     left && (rest = fatbin_skip_padding(rest)).size &&
		     !fatbin_parse(rest, &fatbin);
		     rest = span_after(rest, fatbin.bytes.size))
			left -= take_kernels(&fatbin, &wanted, &found);
	}
	return found;
}

static bool has_one_target(const struct fatbin_entry *one, const struct fatbin_entry *other)
{
	return one->header.kind == other->header.kind &&
	       str_equal(fatbin_entry_arch(one), fatbin_entry_arch(other));
}

/*
 * Whether the first has all of the later one's code. More archs do no harm. PTX has labels that
 * depend on the rest of its file, so it is compared only where there is no machine code.
 */
static bool stands_for(const struct kernel_codes *first, const struct kernel_codes *later)
{
	bool has_machine_code = false;

	vec_each (code, &later->list)
		has_machine_code |= code.entry->header.kind == FATBIN_CUBIN;
	vec_each (code, &later->list) {
		bool any_will_do = has_machine_code && code.entry->header.kind == FATBIN_PTX;
		bool has = false;

		vec_each (other, &first->list)
			has |= has_one_target(code.entry, other.entry) &&
			       (any_will_do || other.digest == code.digest);
		if (!has)
			return false;
	}
	return true;
}

/* Those of the names that are strings in the library, and that it leaves to the dynamic loader. */
static struct args registered_among(const struct object *library, const struct map *names)
{
	struct elf_section text = { 0 };
	struct args registered = { 0 }, preempted = { 0 };
	struct map seen = { 0 };

	elf_find(&library->elf, ".rodata", &text);
	for (size_t at = 0; (at = span_skip_past(text.data, at, "_Z")) < text.data.size;) {
		const char *name = span_string(text.data, at - strlen("_Z"));

		if (!name)
			break;
		if (map_get(names, name) && map_add(&seen, name, name))
			args_add(&registered, name);
		at += strlen(name) - strlen("_Z");
	}
	if (!registered.len)
		return registered;

	struct map preemptible = object_preemptible(library, "_Z");

	vec_each (name, &registered)
		if (map_get(&preemptible, name))
			args_add(&preempted, name);
	return preempted;
}

struct args rivals_taken_from_earlier(const struct object *library, bool kernels,
                                      struct map *owners)
{
	struct map common = { 0 };

	vec_each (symbol, &object_symbols(library)->list)
		if (symbol.defined && symbol.weak && symbol.is_function == kernels &&
		    !map_add(owners, symbol.name, library) &&
		    map_get(owners, symbol.name) != library)
			map_add(&common, symbol.name, library);
	return common.entries ? registered_among(library, &common) : (struct args){ 0 };
}

/* `owners` maps each of the names to the earlier library that exports it. */
static void compare(const struct object *later, const struct args *names, const struct map *owners,
                    struct rivalries *out)
{
	struct map own = find_kernels(later, names);
	struct slots theirs = { 0 }; /* by object */

	vec_each (name, names) {
		const struct object *first = map_get(owners, name);
		const struct kernel_codes *code = map_get(&own, name);

		if (code && !slots_get(&theirs, first->index)) {
			struct args shared = { 0 };
			struct map *found = NEW(struct map);

			vec_each (other, names)
				if (map_get(owners, other) == first)
					args_add(&shared, other);
			*found = find_kernels(first, &shared);
			slots_set(&theirs, first->index, found);
		}

		const struct kernel_codes *rival =
			code ? map_get(slots_get(&theirs, first->index), name) : NULL;

		if (rival && !stands_for(rival, code)) {
			vec_push(
				&out->list,
				(struct rivalry){ .first = first, .later = later, .kernel = name });
			return;
		}
	}
}

struct rivalries rivals_find(const struct objects *libraries)
{
	struct rivalries rivalries = { 0 };
	struct objects with_code = { 0 };
	struct map owners = { 0 };

	vec_each (library, libraries)
		if (!library->elf.plain &&
		    (library->modules.len || elf_find(&library->elf, CUDA_IMAGE_SECTION, NULL)))
			vec_push(&with_code, library);
	for (size_t i = 0; with_code.len > 1 && i < with_code.len; i++) {
		const struct object *library = with_code.items[i];
		struct args names = rivals_taken_from_earlier(library, true, &owners);

		if (names.len)
			compare(library, &names, &owners, &rivalries);
	}
	return rivalries;
}

const char *rivalry_text(const struct rivalry *rivalry)
{
	return str_format(
		"it would launch the kernel %s of %s, which has other code or archs; compile "
		"both alike, or link it with -Wl,-Bsymbolic-functions to keep its own",
		demangle(rivalry->kernel), rivalry->first->name);
}

void rivals_warn(const struct link *link)
{
	struct rivalries rivalries = rivals_find(&link->libraries.list);

	vec_each (rivalry, &rivalries.list)
		warn("%s: %s", rivalry.later->name, rivalry_text(&rivalry));
}
