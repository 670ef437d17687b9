/*
 * An archive that merely holds objects and their device link fails in a later link with more
 * device code, which takes the members for modules and links them again. And if libleft.a and
 * libright.a were both made with base.o, their device links define the same symbols.
 *
 * So the members lose their relocatable device code, and no later link takes them for modules. The
 * symbols that tie them to their device link get a prefix of the library's own, so they tie them
 * to no other. And the members stay lazy: each pulls its device link in, but not the other way
 * round, so two libraries that were made from the same object can be in one program.
 */
#include "pack/seal.h"

#include "base/diag.h"
#include "base/hash.h"
#include "base/path.h"
#include "pack/seal_variables.h"

/* A symbol that ties a member to its device link starts with SEALED, a tag and an underscore. */
#define TAG_DIGITS 16

struct sealer {
	const struct device_side *side;
	const struct edits *edits;
	VEC(const struct sealing *) backends;
	const char *tag;
	struct map notes; /* the back ends' */
	struct map names; /* of members */
	struct seal_marks marks;
	VEC(struct archive_entry) entries;
};

static bool ties_to_link(const struct sealer *sealer, const char *symbol)
{
	vec_each (backend, &sealer->backends)
		if (backend->ties_to_link(symbol))
			return true;
	return false;
}

/* Extracting an archive loses all but one of the members that share a name. */
static const char *member_name(struct sealer *sealer, const struct object *object)
{
	const char *base = path_base(object->member ? object->member : object->name), *name = base;

	for (size_t n = 2; !map_add(&sealer->names, name, object); n++)
		name = str_format("%s-%zu%s", path_stem(base), n, path_suffix(base));
	return name;
}

/* With `private`, all that it defines gets the tag. */
static void add_rewritten(struct sealer *sealer, const struct object *object,
                          struct elf_writer *writer, bool private)
{
	struct archive_entry entry = { .name = member_name(sealer, object) };

	vec_each (backend, &sealer->backends)
		backend->disguise(writer);
	vec_each (symbol, &writer->symbols) {
		bool defined = symbol->section != SHN_UNDEF;

		if (symbol->binding == STB_LOCAL)
			continue;
		if (ties_to_link(sealer, symbol->name) || (private && defined)) {
			symbol->name = str_format(SEALED "%s_%s", sealer->tag, symbol->name);
			symbol->other = STV_HIDDEN;
		}
		if (defined)
			args_add(&entry.symbols, symbol->name);
	}
	entry.contents = elf_writer_finish(writer);
	vec_push(&sealer->entries, entry);
}

static void add_unchanged(struct sealer *sealer, const struct object *object)
{
	struct archive_entry entry = { .name = member_name(sealer, object),
		                       .contents = edits_contents(sealer->edits, object) };

	vec_each (symbol, &object_symbols(object)->list)
		if (symbol.defined)
			args_add(&entry.symbols, symbol.name);
	vec_push(&sealer->entries, entry);
}

static bool begin(const struct sealer *sealer, const struct object *object, struct elf_writer *out)
{
	if (!edits_begin(sealer->edits, object, out))
		return false;
	elf_writer_open_globals(out);
	return true;
}

static bool uses_runtime(const struct objects *objects, const struct sealing *backend)
{
	vec_each (object, objects)
		vec_each (earlier, &object->links)
			if (earlier->uses_runtime && earlier->backend->sealing == backend)
				return true;
	return false;
}

/* A device runtime's host side registers with one device link, so the library gets its own copy. */
static bool add_runtime(struct sealer *sealer, const struct sealing *backend)
{
	const struct file *file = backend->find_runtime(sealer->side->link);
	struct elf_writer writer;

	if (!file)
		return false;
	vec_each (object, &file->objects) {
		if (!object->modules.len)
			continue;
		if (!begin(sealer, object, &writer))
			return false;
		add_rewritten(sealer, object, &writer, true);
	}
	return true;
}

/* Libraries of the same name and device code can share one device link, and no others do. */
static const char *tag_for(const struct link *link, const struct objects *members,
                           const struct objects *links)
{
	struct hash hash = { 0 };

	hash_str(&hash, path_base(link->output));
	vec_each (object, links)
		hash_bytes(&hash, object->bytes);
	vec_each (object, members)
		if (object->modules.len || object->links.len)
			hash_bytes(&hash, object->bytes);
	return str_copy(hash_finish(&hash), TAG_DIGITS);
}

/* A file that is named goes in whole. From one that -l finds, only device code that is needed. */
static struct objects members_of(const struct sealer *sealer)
{
	const struct device_side *side = sealer->side;
	struct objects members = { 0 };
	struct map seen = { 0 };

	vec_each (object, &side->link->inputs.objects) {
		bool wanted = object->eager || slots_get(&side->live, object->index);

		vec_each (module, &object->modules)
			wanted |= module_set_has(&side->selection->modules, module);
		if (wanted && !edits_removed(sealer->edits, object) &&
		    map_add(&seen, hash_of(object->bytes), object))
			vec_push(&members, object);
	}
	return members;
}

static bool write_archive(const struct job *job)
{
	struct sealer *sealer = (struct sealer *)job->data;
	const struct device_side *side = sealer->side;
	struct objects members = members_of(sealer), links = { 0 };
	struct elf_writer writer;

	vec_each (device, &side->links)
		vec_push(&links, device->object);
	sealer->tag = tag_for(side->link, &members, &links);
	sealer->marks.tag = sealer->tag;
	vec_each (device, &side->links) {
		if (!begin(sealer, device->object, &writer))
			return false;
		device->unit->backend->sealing->loosen_link(device, sealer->edits, &writer,
		                                            &sealer->notes);
		seal_mark_link(&sealer->marks, device->unit, &writer);
		add_rewritten(sealer, device->object, &writer, false);
	}
	vec_each (object, &members) {
		if (!object->modules.len && !object->links.len) {
			add_unchanged(sealer, object);
			continue;
		}
		if (!begin(sealer, object, &writer))
			return false;
		vec_each (backend, &sealer->backends)
			backend->tie_member(object, &writer, &sealer->notes);
		seal_mark_member(&sealer->marks, object, &writer);
		add_rewritten(sealer, object, &writer, false);
	}
	vec_each (backend, &sealer->backends)
		if ((uses_runtime(&links, backend) || uses_runtime(&members, backend)) &&
		    !add_runtime(sealer, backend))
			return false;

	struct pieces archive = archive_build(sealer->entries.items, sealer->entries.len);

	return file_write(side->link->output, &archive);
}

bool seal_plan(const struct device_side *side, const struct edits *edits, struct jobs *jobs)
{
	struct sealer sealer = { .side = side, .edits = edits };

	each_backend (backend, side->link->loader->backends)
		if (backend->sealing)
			vec_push(&sealer.backends, backend->sealing);
	if (!side->objects.len && !line_has_role(&side->link->invocation->line, ROLE_INPUT))
		return fail("%s: there is nothing to put in it; name some objects",
		            side->link->output);
	return jobs_add(jobs, (struct job){ .title = str_format(
						    "seal the objects and their device link in %s",
						    side->link->output),
	                                    .action = write_archive,
	                                    .data = arena_copy(&sealer, sizeof(sealer)) });
}

/* The symbols that tie an archive's sealed members to their device link, by their first names. */
static struct map sealed_symbols(const struct file *archive)
{
	struct map names = { 0 };

	vec_each (object, &archive->objects) {
		if (object->format != OBJECT_ELF || !object->images.len || object->modules.len)
			continue;
		vec_each (symbol, &object_symbols(object)->list)
			if (str_after(symbol.name, SEALED) &&
			    strlen(symbol.name) > strlen(SEALED) + TAG_DIGITS)
				map_add(&names, symbol.name + strlen(SEALED) + TAG_DIGITS + 1,
				        object);
	}
	return names;
}

bool seal_check_inputs(const struct link *link)
{
	const struct file *archive = NULL;
	struct map sealed = { 0 };

	vec_each (module, &link->modules) {
		const struct object *object = module->object;

		if (object->file != archive)
			sealed = sealed_symbols(archive = object->file);
		for (size_t i = 0; sealed.entries && i < object_symbols(object)->list.len; i++)
			if (map_get(&sealed, object_symbols(object)->list.items[i].name))
				return fail("%s: it was put into the archive after that was "
				            "sealed, so the archive would run its old code; make "
				            "the archive again with --emit-static-lib",
				            object->name);
	}
	return true;
}
