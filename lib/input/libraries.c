#include "input/libraries.h"

#include "base/diag.h"
#include "base/path.h"
#include "input/driver.h"
#include "input/folders.h"

#include <stdlib.h>
#include <unistd.h>

struct finder {
	const struct host_line *host;
	uint16_t machine;
	struct folders first, last; /* searched before and after a library's own path */
	struct libraries *out;
};

const char *library_name(const struct object *library)
{
	struct args soname = elf_dynamic_strings(&library->elf, DT_SONAME);

	return soname.len ? soname.items[0] : path_base(library->path);
}

const struct object *library_taken(const struct libraries *libraries,
                                   const struct taken_library *taken)
{
	const struct object *first = map_get(&libraries->by_name, taken->name);

	if (!first || first->identity == taken->identity)
		return first;
	vec_each (library, &libraries->list)
		if (library->identity == taken->identity &&
		    str_equal(library_name(library), taken->name))
			return library;
	return first;
}

const struct input *library_mention(const struct libraries *libraries, const struct object *library)
{
	return slots_get(&libraries->mentions, library->index);
}

static void add_dirs(struct folders *folders, const char *list, const char *origin)
{
	struct args items = str_split(list ? list : "", ":");

	vec_each (dir, &items)
		args_add(&folders->dirs,
		         str_replace(str_replace(dir, "${ORIGIN}", origin), "$ORIGIN", origin));
}

struct args library_run_path(const struct object *library, const char *origin)
{
	struct args lists = elf_dynamic_strings(&library->elf, DT_RUNPATH);
	struct folders folders = { 0 };

	if (!lists.len)
		lists = elf_dynamic_strings(&library->elf, DT_RPATH);
	vec_each (list, &lists)
		add_dirs(&folders, list, origin);
	return folders.dirs;
}

/* Looks where GNU ld does. Asking for the system's folders costs a process, so needs a reason. */
static const char *find_dependency(struct finder *finder, const struct object *library,
                                   struct folders *own, const char *name)
{
	struct folders system = { 0 };
	const char *path;

	if (strchr(name, '/'))
		return path_is_file(name) ? name : NULL;
	if ((path = folders_find(&finder->first, name)) || (path = folders_find(own, name)) ||
	    (path = folders_find(&finder->last, name)) || !library->modules.len)
		return path;
	args_add(&system.dirs, path_dir(library->path), "/usr/local/lib");
	if ((path = folders_find(&system, name)))
		return path;
	return folders_find(&(struct folders){ .dirs = driver_library_dirs(finder->host) }, name);
}

/* With no soname, a library that is named by its path is loaded by that, whatever its file name. */
static bool is_known(const struct libraries *libraries, const struct object *library)
{
	if (!map_get(&libraries->by_name, library_name(library)))
		return false;
	if (elf_dynamic_strings(&library->elf, DT_SONAME).len)
		return true;
	vec_each (other, &libraries->list)
		if (path_same_file(other->path, library->path))
			return true;
	return false;
}

/* A library that we cannot read is the linker's to judge. */
static void add_library(struct finder *finder, const struct file *file, const struct input *mention)
{
	const struct object *library = file->kind == FILE_SHARED ? file->objects.items[0] : NULL;

	if (!library || library->format != OBJECT_ELF || library->fault ||
	    library->elf.header.e_machine != finder->machine || is_known(finder->out, library))
		return;
	map_add(&finder->out->by_name, library_name(library), library);
	map_add(&finder->out->by_name, library->path, library);
	vec_push(&finder->out->list, library);
	slots_set(&finder->out->mentions, library->index, mention);
}

bool libraries_find(struct loader *loader, const struct host_line *host,
                    const struct inputs *inputs, const char *output, struct libraries *out)
{
	struct finder finder = { .host = host,
		                 .machine = inputs->machine,
		                 .last.dirs = inputs->search_dirs,
		                 .out = out };
	struct map tried = { 0 };

	vec_each (option, &inputs->options)
		if (arg_is(&option, LD_rpath, LD_rpath_link, LD_R))
			add_dirs(&finder.first, option.value, path_dir(output));
	add_dirs(&finder.first, getenv("LD_LIBRARY_PATH"), ".");
	vec_each (input, &inputs->list)
		add_library(&finder, input->file, input);
	vec_each (library, &out->list) {
		struct args needed = elf_dynamic_strings(&library->elf, DT_NEEDED);
		struct folders own = { .dirs = library_run_path(library, path_dir(library->path)) };

		vec_each (name, &needed) {
			const char *path = map_get(&out->by_name, name)
			                           ? NULL
			                           : find_dependency(&finder, library, &own, name);

			if (!path || !map_add(&tried, path, path) || access(path, R_OK))
				continue;

			const struct file *file = loader_open(loader, path);

			if (!file)
				return false;
			if (file->has_device_code)
				explain("%s has device code, and %s needs it", path, library->name);
			add_library(&finder, file, library_mention(out, library));
		}
	}
	return true;
}
