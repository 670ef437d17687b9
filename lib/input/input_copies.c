#include "input/input_copies.h"

#include "base/cleanup.h"
#include "base/path.h"

#define GONE ""

bool copies_conceal(const struct link *link, struct edits *edits, struct host_changes *out)
{
	*out = host_changes_new(&link->host);
	each_backend (backend, link->loader->backends) {
		vec_each (arg, &link->host.args)
			out->dropped[arg_at] |= backend->withholds &&
			                        backend->withholds(backend, link, &arg->item.arg);
		if (backend->conceal && !backend->conceal(backend, link, edits, &out->back))
			return false;
	}
	return true;
}

/* The same base name, since --exclude-libs and linker scripts know files by it. */
static const char *write_copy(const char *original, struct pieces contents)
{
	const char *path = temp_path(path_base(original));

	return path && file_write(path, &contents) ? path : NULL;
}

struct pieces copies_archive(const struct file *file, const struct edits *edits)
{
	VEC(struct archive_entry) entries = { 0 };

	vec_each (object, &file->objects) {
		struct archive_entry entry = { .name = path_base(object->member),
			                       .contents = edits_contents(edits, object) };

		vec_each (symbol, &object_symbols(object)->list)
			if (symbol.defined)
				args_add(&entry.symbols, symbol.name);
		if (!edits_removed(edits, object))
			vec_push(&entries, entry);
	}
	return archive_build(entries.items, entries.len);
}

static bool set_copy(struct copies *copies, const struct file *file, const char *path)
{
	slots_set(&copies->paths, file->index, path);
	copies->any = true;
	return path;
}

static bool copy_file(struct copies *copies, const struct file *file, const struct edits *edits)
{
	bool changed = false;

	vec_each (object, &file->objects)
		changed |= edits_changed(edits, object);
	if (!changed)
		return true;
	if (file->kind == FILE_ARCHIVE)
		return set_copy(copies, file, write_copy(file->path, copies_archive(file, edits)));

	const struct object *object = file->objects.items[0];

	return set_copy(copies, file,
	                edits_removed(edits, object)
	                        ? GONE
	                        : write_copy(file->path, edits_contents(edits, object)));
}

/* The copy is elsewhere, so it names every file by its whole path; -l needs no help. */
static bool copy_script(struct copies *copies, const struct inputs *inputs,
                        const struct input *script, const struct args *exports)
{
	struct span text = script->file->bytes;
	struct pieces copy = { 0 };
	bool changed = false;
	size_t done = 0;

	/* What a script names follows it, up to the next input of the line's own. */
	for (size_t at = script->position; at < inputs->list.len && inputs->list.items[at]->script;
	     at++) {
		const struct input *input = inputs->list.items[at];
		const char *path = slots_get(&copies->paths, input->file->index);

		if (input->script != script || (input->searched && !path))
			continue;
		changed |= path != NULL;
		if (path && !*path && !(path = write_copy("nothing.a", archive_build(NULL, 0))))
			return false;
		pieces_add(&copy, span_of(text.data + done, input->named.offset - done));
		pieces_add(&copy, span_of_str(str_format(
					  "\"%s\"", path ? path : path_absolute(input->path))));
		done = input->named.offset + input->named.size;
	}
	pieces_add(&copy, span_after(text, done));
	if (exports->len && script_parse(text).versions_at) {
		text = pieces_flatten(&copy);
		copy = script_with_exports(text, script_parse(text).versions_at, exports);
		changed = true;
	}
	return !changed || set_copy(copies, script->file, write_copy(script->path, copy));
}

bool copies_write(const struct inputs *inputs, const struct edits *edits,
                  struct host_changes *changes, struct copies *out)
{
	*out = (struct copies){ 0 };
	vec_each (file, &inputs->files)
		if (!copy_file(out, file, edits))
			return false;

	/* Backwards, since a script comes before what it names. */
	for (size_t at = inputs->list.len; at--;) {
		const struct input *input = inputs->list.items[at];
		struct word_change *words = changes->words + input->first_word;

		if (input->file->kind == FILE_SCRIPT &&
		    !copy_script(out, inputs, input, &changes->exports))
			return false;

		const char *path = slots_get(&out->paths, input->file->index);

		if (!path && input->from_toolkit)
			path = input->path;
		for (size_t i = 0; path && i < input->word_count; i++)
			words[i].swapped = i ? GONE
			                   : input->is_script_option
			                           ? str_format("--script=%s", path)
			                           : path;
	}
	return true;
}

/* Each temporary file has a numbered folder to itself, which is all that tells it from others. */
const char *copies_restore_names(const struct inputs *inputs, const struct copies *copies,
                                 const char *text, bool own_files)
{
	struct map originals = { 0 };
	struct buf restored = { 0 };

	vec_each (file, &inputs->files) {
		const char *path = slots_get(&copies->paths, file->index);

		if (path && *path)
			map_add(&originals, path_dir(path), file);
	}
	for (const char *hit; temp_in_use() && (hit = strstr(text, temp_dir()));) {
		const char *end = hit + strlen(temp_dir());

		end += *end == '/' ? 1 + strspn(end + 1, "0123456789") : 0;

		const struct file *file = map_get(&originals, str_copy(hit, (size_t)(end - hit)));

		buf_add(&restored, text, (size_t)(hit - text));
		if (file)
			buf_add(&restored, file->path,
			        (size_t)(path_base(file->path) - file->path));
		text = end + (file || own_files ? *end == '/' : strcspn(end, " \n"));
	}
	buf_str(&restored, text);
	return buf_text(&restored);
}
