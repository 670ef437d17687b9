/* These are the checks of runtime/registration.c, made on files rather than on a process. */
#include "cuda/together.h"

#include "binary/demangle.h"
#include "cuda/registration.h"
#include "cuda/rivals.h"
#include "cuda/two_runtimes.h"
#include "select/moved.h"
#include "select/twins.h"

/* A file's device link has the code of a library. */
struct takeover {
	const struct object *taker, *library;
	bool is_stale, shares_state;
	const char *needed_section; /* see struct taken_library */
};

struct takeovers {
	VEC(struct takeover) list;
};

static void report(struct load_faults *out, const struct object *file, bool is_certain,
                   const char *message)
{
	vec_push(&out->list,
	         (struct load_fault){ .file = file, .message = message, .is_certain = is_certain });
}

static bool has(const struct objects *objects, const struct object *wanted)
{
	vec_each (object, objects)
		if (object == wanted)
			return true;
	return false;
}

/* With no identity, a library whose variables are shared must also have kept its ids. */
static bool is_unchanged(const struct object *library, const struct taken_library *taken,
                         const struct earlier_link *earlier)
{
	struct map ids = { 0 };

	if (taken->identity && taken->identity == library->identity)
		return true;
	if (!library->modules.len || registration_checksum(library) != taken->checksum)
		return false;
	vec_each (id, &earlier->ids)
		map_add(&ids, id, id);
	vec_each (module, &library->modules)
		if (taken->shares_state && !module->is_runtime && !map_get(&ids, module->id))
			return false;
	return true;
}

/* auditwheel makes libbase-1a2b3c4d.so.1 of libbase.so.1. */
static bool is_renamed_from(const char *name, const char *old)
{
	size_t stem = strcspn(old, "."), digits = strlen("1a2b3c4d");

	return !strncmp(name, old, stem) && name[stem] == '-' &&
	       strspn(name + stem + 1, "0123456789abcdef") == digits &&
	       name[stem + 1 + digits] == '.';
}

/* By name, or else by content. A library that is not among the files cannot be judged. */
static const struct object *find_library(const struct objects *loaded, const struct object *taker,
                                         const struct taken_library *taken,
                                         const struct earlier_link *earlier)
{
	const struct object *namesake = NULL;

	vec_each (library, loaded)
		if (library != taker && str_equal(library_name(library), taken->name) &&
		    (!namesake || is_unchanged(library, taken, earlier)))
			namesake = library;
	if (namesake)
		return namesake;
	vec_each (library, loaded)
		if (library != taker && is_unchanged(library, taken, earlier))
			return library;
	vec_each (library, loaded)
		if (library != taker && is_renamed_from(library_name(library), taken->name))
			return library;
	return NULL;
}

/* A record that names no libraries still has a hash of each module, but not whether it is shared.
 */
static void add_by_hashes(const struct objects *loaded, const struct object *taker,
                          const struct earlier_link *earlier, struct takeovers *out)
{
	struct map hashes = { 0 };

	vec_each (hash, &earlier->hashes)
		map_add(&hashes, earlier->ids.items[hash_at], hash);
	vec_each (module, &taker->modules)
		*map_slot(&hashes, module->id) = NULL;
	vec_each (library, loaded) {
		struct takeover takeover = { .taker = taker };

		vec_each (module, &library->modules) {
			const char *hash = map_get(&hashes, module->id);

			takeover.library = hash ? library : takeover.library;
			takeover.is_stale |= hash && !str_equal(hash, module_hash(module));
		}
		if (takeover.library)
			vec_push(&out->list, takeover);
	}
}

static struct takeovers takeovers_among(const struct objects *loaded)
{
	struct takeovers all = { 0 };

	vec_each (taker, loaded) {
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no item is NULL */
		vec_each (earlier, &taker->links) {
			if (!earlier->libraries.len && earlier->ids.len)
				add_by_hashes(loaded, taker, earlier, &all);
			vec_each (taken, &earlier->libraries) {
				const struct object *library =
					find_library(loaded, taker, &taken, earlier);

				if (library)
					vec_push(&all.list,
					         (struct takeover){
							 .taker = taker,
							 .library = library,
							 .is_stale = !is_unchanged(library, &taken,
					                                           earlier),
							 .shares_state = taken.shares_state,
							 .needed_section = taken.needed_section });
			}
		}
	}
	return all;
}

/* By object: the libraries that some file has taken over. */
static struct slots taken_in(const struct takeovers *all)
{
	struct slots taken = { 0 };

	vec_each (takeover, &all->list)
		slots_set(&taken, takeover.library->index, takeover.library);
	return taken;
}

/* Those whose takers have not been taken over in turn. */
static struct takeovers in_force(struct takeovers all)
{
	struct takeovers left = { 0 };
	struct slots taken = taken_in(&all);

	vec_each (takeover, &all.list)
		if (!slots_get(&taken, takeover.taker->index))
			vec_push(&left.list, takeover);
	return left;
}

static void check_twins(const struct objects *loaded, struct load_faults *out)
{
	struct map firsts = { 0 };

	for (size_t i = 1; i < loaded->len; i++) {
		const char *why = NULL;
		bool judged = false;

		vec_each (module, &loaded->items[i]->modules) {
			if (module->is_runtime || !module->backend->links_across_libraries ||
			    map_add(&firsts, module->id, module) || judged ||
			    !modules_are_twins(map_get(&firsts, module->id), module))
				continue;
			judged = true;
			why = twins_conflict(map_get(&firsts, module->id), module);
		}
		if (why)
			report(out, loaded->items[i], true, why);
	}
}

/* The first of the module's variables, or NULL. */
static const char *a_variable(const struct module *module)
{
	const struct device_symbols *symbols =
		module->codes.len ? module_symbols(module, module->codes.items[0], NULL) : NULL;

	return symbols && symbols->variables.len ? symbols->variables.items[0] : NULL;
}

static void report_copies(const struct objects *loaded, const char *variable,
                          const struct object *first, const struct object *later,
                          struct load_faults *out)
{
	report(out, loaded->items[0], false,
	       str_format(
		       "the device variable %s may exist twice, in %s and in %s; link it through "
		       "rdcwrap",
		       demangle(variable), first->name, later->name));
}

/*
 * Two libraries have one archive, and nothing took them over. The later one's copy registers with
 * the first's image. A record does not say whether its other modules use that, so this is a
 * warning.
 */
static void check_copies(const struct objects *loaded, const struct slots *taken,
                         struct load_faults *out)
{
	struct map firsts = { 0 };

	vec_each (library, loaded) {
		const struct module *copy = NULL, *first = NULL;
		bool has_others = false;

		vec_each (module, &library->modules) {
			if (module->is_runtime || !module->interposable)
				continue;
			if (map_add(&firsts, module->id, module))
				has_others = true;
			else if (!copy && a_variable(module))
				first = map_get(&firsts, (copy = module)->id);
		}
		if (copy && has_others && !slots_get(taken, library->index) &&
		    !modules_are_twins(first, copy))
			report_copies(loaded, a_variable(copy), first->object, library, out);
	}
}

/* The same for copies that were compiled in two folders, which only a link of ours makes one. */
static void check_moved(const struct objects *loaded, const struct slots *taken,
                        struct load_faults *out)
{
	struct slots reported = { 0 };
	struct modules modules = { 0 };

	vec_each (library, loaded)
		vec_each (module, &library->modules)
			if (module->interposable && !module->is_runtime &&
			    !slots_get(taken, library->index))
				vec_push(&modules, module);

	struct moved_pairs pairs = moved_among(&modules);

	vec_each (pair, &pairs.list) {
		const struct object *later = pair.later->object;

		if (!pair.variable || slots_get(&reported, later->index))
			continue;
		slots_set(&reported, later->index, later);

		const char *why = moved_conflict(&pair);

		if (why)
			report(out, later, true, why);
		else
			report_copies(loaded, pair.variable, pair.first->object, later, out);
	}
}

void together_check(const struct objects *loaded, struct load_faults *out)
{
	struct takeovers all = takeovers_among(loaded), takeovers = in_force(all);
	struct slots taken = taken_in(&all);
	struct rivalries rivalries = rivals_find(loaded);
	const struct object *root = loaded->items[0];
	struct slots first_takers = { 0 }; /* by library */

	vec_each (takeover, &takeovers.list) {
		const struct object *first = slots_get(&first_takers, takeover.library->index);

		if (takeover.is_stale)
			report(out, takeover.taker, true,
			       str_format(
				       "%s has changed since this was linked with its device code; "
				       "relink it",
				       takeover.library->name));
		else if (two_runtimes_clash(takeover.taker, takeover.library,
		                            takeover.needed_section))
			report(out, takeover.taker, true,
			       str_format(
				       "%s could not use the device code that the two share, since "
				       "they have a CUDA runtime each; link both with the shared "
				       "one",
				       takeover.library->name));
		if (!first)
			slots_set(&first_takers, takeover.library->index, takeover.taker);
		else if (first != takeover.taker && takeover.shares_state)
			report(out, root, true,
			       str_format("the device variables of %s would exist twice, in %s and "
			                  "in %s; "
			                  "link it through rdcwrap",
			                  takeover.library->name, first->name,
			                  takeover.taker->name));
	}
	check_twins(loaded, out);
	check_copies(loaded, &taken, out);
	check_moved(loaded, &taken, out);
	vec_each (rivalry, &rivalries.list)
		report(out, rivalry.later, false, rivalry_text(&rivalry));
}

struct plug_in {
	const struct objects *loaded;
	struct takeovers takeovers;
	bool is_certain; /* that it is one */
};

/* A library whose variables the later plug-in needs, but that the first has registered by then. */
static const struct object *contested(const struct plug_in *first, const struct plug_in *later)
{
	vec_each (takeover, &later->takeovers.list)
		if (takeover.shares_state && has(first->loaded, takeover.library) &&
		    !has(first->loaded, takeover.taker))
			return takeover.library;
	return NULL;
}

/* One with a soname may well be for programs to link, and rdcwrap then unites the two. */
static bool is_plug_in(const struct object *library)
{
	return !elf_dynamic_strings(&library->elf, DT_SONAME).len ||
	       object_has_symbol(library, "PyInit_", true);
}

enum clash {
	CLASH_NONE,
	CLASH_IN_ONE_ORDER,
	CLASH_IF_PLUG_INS,
	CLASH_CERTAIN,
};

static enum clash clash_between(const struct plug_in *one, const struct plug_in *other)
{
	bool forwards = contested(one, other), backwards = contested(other, one);

	if (forwards && backwards)
		return one->is_certain && other->is_certain ? CLASH_CERTAIN : CLASH_IF_PLUG_INS;
	return forwards || backwards ? CLASH_IN_ONE_ORDER : CLASH_NONE;
}

static void report_clash(const struct plug_in *one, const struct plug_in *other,
                         struct load_faults *out)
{
	const struct plug_in *first = contested(one, other) ? one : other;
	const struct plug_in *later = first == one ? other : one;
	const char *name = first->loaded->items[0]->name, *base = contested(first, later)->name;
	enum clash clash = clash_between(one, other);

	if (clash == CLASH_IN_ONE_ORDER)
		report(out, later->loaded->items[0], false,
		       str_format(
			       "it cannot be opened after %s, as the device variables of %s would "
			       "exist twice; open it first",
			       name, base));
	else
		report(out, later->loaded->items[0], clash == CLASH_CERTAIN,
		       str_format(
			       "it cannot be opened in one process with %s, as the device "
			       "variables of %s would exist twice; link one library against both "
			       "through rdcwrap, and open that first",
			       name, base));
}

/* All plug-ins over one base clash with each other, so each is reported only for its worst clash.
 */
void together_check_plug_ins(const struct loaded_sets *sets, struct load_faults *out)
{
	struct plug_in *plug_ins = arena_array(sets->len + 1, sizeof(*plug_ins));

	vec_each (loaded, sets) {
		struct plug_in *newest = &plug_ins[loaded_at];
		const struct plug_in *rival = NULL;
		enum clash worst = CLASH_NONE;

		*newest = (struct plug_in){ .loaded = loaded,
			                    .takeovers = in_force(takeovers_among(loaded)),
			                    .is_certain = is_plug_in(loaded->items[0]) };
		for (const struct plug_in *earlier = plug_ins;
		     earlier < newest && worst != CLASH_CERTAIN; earlier++) {
			enum clash clash = clash_between(earlier, newest);

			if (clash > worst) {
				worst = clash;
				rival = earlier;
			}
		}
		if (rival)
			report_clash(rival, newest, out);
	}
}
