/*
 * Each sealed archive has its own image, so a variable that is in two would have two values. Its
 * device link therefore defines a host symbol for each variable, and any linker refuses the second.
 *
 * That does not reach across shared libraries. So the archive has notes, in a section that
 * survives stripping, and that ends up in whichever library takes the archive in:
 *
 *     variable TAG NAME    the image has it, and only its own module uses it
 *     shared TAG NAME      the image has it, and other modules may use it too
 *     member TAG ID        the library has the host code of a module that may use a shared one
 *
 * A template's variables get no note, since libraries that are not taken over each have their own.
 *
 * The archive also has one ordinary symbol, the probe. A library that hides that, as it would a
 * host variable of the archive's, has asked for a copy of its own.
 */
#include "pack/seal_variables.h"

#include "base/diag.h"
#include "binary/demangle.h"
#include "pack/seal.h"
#include "select/takeover.h"

#define MARK_SECTION ".rdcwrap.variables"
#define MARK "rdcwrap_sealed_device_variable_would_exist_twice__"

#define NOTE_SECTION ".rdcwrap.sealed"
#define PROBE "rdcwrap_sealed_archive_"

static const struct device_symbols *symbols_of(const struct module *module)
{
	static const struct device_symbols none;
	const struct device_symbols *symbols =
		module->backend->sealing && module->codes.len && !module->is_runtime
			? module_symbols(module, module->codes.items[0], NULL)
			: NULL;

	return symbols ? symbols : &none;
}

/*
 * The module's variables, by names that are the same in every archive that has them. Headers leave
 * unused weak constants in every file, and those are listed among the functions.
 */
static struct args variables_of(const struct module *module)
{
	const struct device_symbols *symbols = symbols_of(module);
	struct args names = { 0 };

	for (size_t i = 0; !symbols->opaque && i < symbols->variables.len; i++) {
		const char *name = symbols->variables.items[i];

		if (!args_has(&symbols->weak, name) ||
		    !(module->backend->sealing->has_weak_constants ||
		      map_get(&symbols->functions, name)))
			args_add(&names, name);
	}

	/* LTO IR may have been unread when the other archive was sealed, or be so now. */
	if ((symbols->opaque ? symbols->variables.len : names.len) &&
	    module->codes.items[0]->kind == CODE_LTO)
		args_add(&names, module->id);
	return names;
}

/* ---- Marking an archive ---- */

/* Notes each module that refers to another, or that another refers to. */
static void find_connected(const struct unit *unit, struct map *connected)
{
	struct map definers = { 0 };

	vec_each (module, &unit->modules.list) {
		vec_each (name, &symbols_of(module)->strong)
			map_add(&definers, name, module);
		vec_each (name, &symbols_of(module)->weak)
			map_add(&definers, name, module);
		if (symbols_of(module)->opaque)
			map_add(connected, module->id, module);
	}
	vec_each (module, &unit->modules.list) {
		vec_each (name, &symbols_of(module)->undefined) {
			const struct module *definer = map_get(&definers, name);

			if (definer) {
				map_add(connected, definer->id, name);
				map_add(connected, module->id, name);
			}
		}
	}
}

static void add_note(struct buf *notes, const char *kind, const char *tag, const char *name)
{
	buf_format(notes, "%s %s %s\n", kind, tag, name);
}

static void write_notes(const struct buf *notes, struct elf_writer *writer)
{
	if (notes->len)
		elf_writer_section(writer, NOTE_SECTION, 0, 1)->contents =
			pieces_of(buf_span(notes));
}

static struct elf_symbol *add_mark(struct elf_writer *writer, struct out_section *section,
                                   const char *name, uint8_t binding)
{
	struct elf_symbol *symbol = elf_writer_symbol(writer, name, binding, section);

	symbol->type = STT_OBJECT;
	symbol->size = 1;
	pieces_zeros(&section->contents, 1);
	return symbol;
}

/* Code that was compiled with -fvisibility=hidden is meant to be each library's own. */
static bool exports_functions(const struct unit *unit)
{
	vec_each (module, &unit->modules.list)
		vec_each (symbol, &object_symbols(module->object)->list)
			if (symbol.defined && symbol.is_function && !symbol.weak &&
			    !symbol.bound_locally && !module->is_runtime)
				return true;
	return false;
}

/* Where libraries cannot share device code, as with HIP, a copy in each is all there can be. */
void seal_mark_link(struct seal_marks *marks, const struct unit *unit, struct elf_writer *writer)
{
	bool has_notes = unit->backend->links_across_libraries && exports_functions(unit);
	struct out_section *section = NULL;
	struct buf notes = { 0 };

	if (has_notes)
		find_connected(unit, &marks->connected);
	vec_each (module, &unit->modules.list) {
		struct args names = variables_of(module);

		vec_each (name, &names) {
			if (!map_add(&marks->variables, name, name))
				continue;
			if (!section)
				section = elf_writer_section(writer, MARK_SECTION, SHF_ALLOC, 1);
			add_mark(writer, section, str_format(MARK "%s", name), STB_GLOBAL)->other =
				STV_HIDDEN;
			if (has_notes && !args_has(&symbols_of(module)->weak, name))
				add_note(&notes,
				         map_get(&marks->connected, module->id) ? "shared"
				                                                : "variable",
				         marks->tag, name);
		}
	}
	if (notes.len && !marks->has_probe)
		add_mark(writer, section, str_format(PROBE "%s", marks->tag), STB_WEAK);
	marks->has_probe |= notes.len > 0;
	write_notes(&notes, writer);
}

void seal_mark_member(const struct seal_marks *marks, const struct object *member,
                      struct elf_writer *writer)
{
	struct buf notes = { 0 };

	vec_each (module, &member->modules)
		if (marks->has_probe && map_get(&marks->connected, module->id))
			add_note(&notes, "member", marks->tag, module->id);
	write_notes(&notes, writer);
}

/* ---- Archives that are on the line ---- */

static bool is_loaded_with(const struct object *object, const struct selection *selection,
                           const char *section)
{
	return object->format == OBJECT_ELF && !object_is_shared(object) &&
	       elf_mentions(&object->elf, section) &&
	       loading_of(selection->loading, object) == LOAD_SURELY;
}

static bool refuse_second_copy(const char *holder, const char *name, const struct object *sealed)
{
	return fail(
		"%s: the device variable %s would exist twice, since the sealed archive %s has a "
		"copy of it; seal all of the code that uses it into one archive, or none of it",
		holder, demangle(name), sealed->file->path);
}

static bool check_archives(const struct link *link, const struct selection *selection)
{
	struct map sealed = { 0 }; /* variable -> the device link that has it */

	vec_each (object, &link->inputs.objects) {
		if (!is_loaded_with(object, selection, MARK_SECTION))
			continue;
		vec_each (symbol, &object_symbols(object)->list) {
			const char *name = str_after(symbol.name, MARK);

			if (name && !map_add(&sealed, name, object))
				return refuse_second_copy(object->file->path, name,
				                          map_get(&sealed, name));
		}
	}
	for (size_t i = 0; sealed.entries && i < selection->modules.list.len; i++) {
		const struct module *module = selection->modules.list.items[i];
		struct args names = variables_of(module);

		vec_each (name, &names)
			if (map_get(&sealed, name))
				return refuse_second_copy(module->object->name, name,
				                          map_get(&sealed, name));
	}
	return true;
}

/* ---- Archives that are inside shared libraries ---- */

/* What one library, or the output, has of one sealed archive. */
struct holding {
	const char *holder, *tag;
	struct args variables, members;
	const char *shared; /* one of the variables that several modules may use, or NULL */
};

struct holdings {
	VEC(struct holding *) list;
	struct map by_key;
};

static void read_notes(const struct object *object, const char *holder, struct holdings *holdings)
{
	struct elf_section section = { 0 };

	elf_find(&object->elf, NOTE_SECTION, &section);

	struct args lines = str_split(str_copy(section.data.data, section.data.size), "\n");

	vec_each (line, &lines) {
		struct args words = str_split(line, " ");

		if (words.len != 3)
			continue;

		struct holding **holding = (void *)map_slot(
			&holdings->by_key, str_format("%s %s", words.items[1], holder));

		if (!*holding) {
			*holding = arena_copy(
				&(struct holding){ .holder = holder, .tag = words.items[1] },
				sizeof(**holding));
			vec_push(&holdings->list, *holding);
		}
		args_add(str_equal(words.items[0], "member") ? &(*holding)->members
		                                             : &(*holding)->variables,
		         words.items[2]);
		if (str_equal(words.items[0], "shared") && !(*holding)->shared)
			(*holding)->shared = words.items[2];
	}
}

static bool has_notes(const struct object *library)
{
	return elf_mentions(&library->elf, NOTE_SECTION) && !object_is_symbolic(library);
}

/* Appends those that the library does not keep to itself. */
static void add_library(const struct object *library, struct holdings *out)
{
	struct holdings own = { 0 };

	if (has_notes(library))
		read_notes(library, library->name, &own);
	vec_each (holding, &own.list)
		if (object_has_symbol(library, str_format(PROBE "%s", holding->tag), true))
			vec_push(&out->list, holding);
}

/*
 * With one archive in two files, the dynamic loader gives both the first one's host functions, and
 * so its image. The later one's image comes into use only through a member that the first lacks.
 */
static const char *used_twice(const struct holding *first, const struct holding *later)
{
	struct map members = { 0 };

	vec_each (id, &first->members)
		map_add(&members, id, id);
	vec_each (id, &later->members)
		if (members.entries && !map_get(&members, id))
			return later->shared;
	return NULL;
}

static const char *twice(const char *holder, const char *name, const struct holding *holding)
{
	return str_format(
		"%s: the device variable %s would exist twice, since %s has it from a sealed "
		"archive; put all of the code that uses it into one of the two, or link a library "
		"with -Wl,--exclude-libs,ALL to keep its own",
		holder, demangle(name), holding->holder);
}

/* The first clash among the archives, or between one and the modules, or NULL. */
static const char *find_clash(const struct holdings *holdings, const struct modules *modules)
{
	struct map by_tag = { 0 }, by_variable = { 0 };

	vec_each (holding, &holdings->list) {
		const struct holding *first = map_get(&by_tag, holding->tag);

		if (first && used_twice(first, holding))
			return twice(holding->holder, holding->shared, first);
		if (!first || !first->members.len)
			*map_slot(&by_tag, holding->tag) = holding;
		for (size_t i = 0; !first && i < holding->variables.len; i++)
			if (!map_add(&by_variable, holding->variables.items[i], holding))
				return twice(holding->holder, holding->variables.items[i],
				             map_get(&by_variable, holding->variables.items[i]));
	}
	for (size_t i = 0; by_variable.entries && i < modules->len; i++) {
		struct args names = variables_of(modules->items[i]);

		vec_each (name, &names)
			if (map_get(&by_variable, name))
				return twice(modules->items[i]->object->name, name,
				             map_get(&by_variable, name));
	}
	return NULL;
}

static void add_open_modules(const struct object *library, struct modules *out)
{
	vec_each (module, &library->modules)
		if (module->interposable)
			vec_push(out, module);
}

/* A library that is being linked may keep its copy to itself, which a later link will see. */
static bool may_hide_own(const struct link *link)
{
	return link->inputs.shared &&
	       inputs_option(&link->inputs, LD_version_script, LD_exclude_libs, LD_Bsymbolic);
}

static bool check_libraries(const struct link *link, const struct selection *selection)
{
	struct holdings holdings = { 0 };
	struct modules modules = { 0 };

	if (!link->libraries.list.len || link->policy.goal != GOAL_HOST_LINK)
		return true;
	if (!may_hide_own(link)) {
		vec_each (object, &link->inputs.objects)
			if (is_loaded_with(object, selection, NOTE_SECTION))
				read_notes(object, link->output, &holdings);
		vec_each (module, &selection->modules.list)
			vec_push(&modules, module);
	}

	bool any = holdings.list.len && selection->libraries_in_use.values.len;

	vec_each (library, &link->libraries.list)
		any |= has_notes(library);
	if (!any)
		return true;

	struct slots in_use =
		libraries_in_use(link, selection->loading, &selection->modules, false);

	vec_each (library, &link->libraries.list) {
		if (slots_get(&in_use, library->index)) {
			add_library(library, &holdings);
			add_open_modules(library, &modules);
		}
	}

	const char *clash = find_clash(&holdings, &modules);

	return !clash || fail("%s", clash);
}

bool seal_check_variables(const struct link *link, const struct selection *selection)
{
	return check_archives(link, selection) && check_libraries(link, selection);
}

const char *seal_clash_among(const struct objects *loaded)
{
	struct holdings holdings = { 0 };
	struct modules modules = { 0 };

	vec_each (library, loaded) {
		add_library(library, &holdings);
		add_open_modules(library, &modules);
	}
	return find_clash(&holdings, &modules);
}
