#include "link/libraries.h"

#include "base/diag.h"
#include "base/path.h"
#include "link/driver.h"
#include "link/resolver.h"

#include <stdlib.h>
#include <unistd.h>

const char *library_name(const struct object *library)
{
	struct args soname = elf_dynamic_strings(&library->elf, DT_SONAME);

	return soname.len ? soname.items[0] : path_base(library->path);
}

static void add_dirs(struct args *dirs, const char *list, const char *origin)
{
	struct args items = str_split(list ? list : "", ":");

	vec_each (dir, &items)
		args_add(dirs,
		         str_replace(str_replace(dir, "${ORIGIN}", origin), "$ORIGIN", origin));
}

/* Where GNU ld looks for a library's dependencies. The system's matter only with device code. */
static struct args dependency_dirs(const struct link *link, const struct object *library,
                                   bool system)
{
	struct args dirs = { 0 }, runpath = elf_dynamic_strings(&library->elf, DT_RUNPATH);
	struct args rpath = runpath.len ? runpath : elf_dynamic_strings(&library->elf, DT_RPATH);

	vec_each (option, &link->inputs.options)
		if (arg_is(&option, "--rpath --rpath-link -R"))
			add_dirs(&dirs, option.value, path_dir(link->output));
	add_dirs(&dirs, getenv("LD_LIBRARY_PATH"), ".");
	vec_each (list, &rpath)
		add_dirs(&dirs, list, path_dir(library->path));
	args_append(&dirs, &link->inputs.search_dirs);
	if (library->modules.len)
		args_add(&dirs, path_dir(library->path));
	if (system) {
		struct args standard = driver_library_dirs(&link->host);

		args_add(&dirs, "/usr/local/lib");
		args_append(&dirs, &standard);
	}
	return dirs;
}

static const char *find_dependency(const struct link *link, const struct object *library,
                                   const char *name)
{
	if (strchr(name, '/'))
		return path_is_file(name) ? name : NULL;

	for (int system = 0; system <= (library->modules.len > 0); system++) {
		struct args dirs = dependency_dirs(link, library, system);

		vec_each (dir, &dirs)
			if (path_is_file(path_join(dir, name)))
				return path_join(dir, name);
	}
	return NULL;
}

static void add_library(struct link *link, struct map *seen, const struct file *file)
{
	struct object *library = file->kind == FILE_SHARED ? file->objects.items[0] : NULL;

	if (library && library->format == OBJECT_ELF &&
	    library->elf.header.e_machine == link->inputs.machine &&
	    map_add(seen, library_name(library), library))
		vec_push(&link->libraries, library);
}

bool libraries_find(struct link *link)
{
	struct map seen = { 0 }, tried = { 0 };

	vec_each (file, &link->inputs.files)
		add_library(link, &seen, file);
	vec_each (library, &link->libraries) {
		struct args needed = elf_dynamic_strings(&library->elf, DT_NEEDED);

		vec_each (name, &needed) {
			const char *path =
				map_get(&seen, name) ? NULL : find_dependency(link, library, name);

			if (!path || !map_add(&tried, path, path) || access(path, R_OK))
				continue;

			const struct file *file = file_load(path);

			if (!file)
				return false;
			if (file->has_device_code)
				explain("%s has device code, and %s needs it", path, library->name);
			add_library(link, &seen, file);
		}
	}
	return true;
}

bool library_can_be_taken_over(const struct object *library)
{
	vec_each (module, &library->modules)
		if (!module->is_runtime && !module->interposable)
			return false;
	return true;
}

static struct args ids_of(const struct object *library)
{
	struct args ids = { 0 };

	vec_each (module, &library->modules)
		if (!module->is_runtime)
			args_add(&ids, module->id);
	vec_each (earlier, &library->links)
		args_append(&ids, &earlier->ids);
	return ids;
}

static struct map set_of(const struct args *ids)
{
	struct map set = { 0 };

	vec_each (id, ids)
		map_add(&set, id, id);
	return set;
}

/* Whether each of the two has, in its device link or its code, a module that the other has not. */
static bool are_siblings(const struct object *a, const struct object *b)
{
	struct args ids[] = { ids_of(a), ids_of(b) };
	bool overlap = false, beyond[2] = { false, false };

	for (int side = 0; side < 2; side++) {
		struct map other = set_of(&ids[!side]);

		vec_each (id, &ids[side])
			*(map_get(&other, id) ? &overlap : &beyond[side]) = true;
	}
	return overlap && beyond[0] && beyond[1];
}

/* Whether one library's device link has all that the others have, and so registers it all. */
static bool has_umbrella(const struct link *link, const struct object *a, const struct object *b)
{
	struct args wanted = ids_of(a), more = ids_of(b);

	args_append(&wanted, &more);
	vec_each (library, &link->libraries) {
		struct args ids = ids_of(library);
		struct map has = set_of(&ids);
		bool all = true;

		if (library == a || library == b)
			return false; /* it has to come first in the search for symbols */
		vec_each (id, &wanted)
			all &= map_get(&has, id) != NULL;
		if (all)
			return true;
	}
	return false;
}

static bool covers(const struct object *library, const char *id)
{
	vec_each (earlier, &library->links)
		if (args_has(&earlier->ids, id))
			return true;
	return false;
}

/* Whether the dynamic loader comes to `inner` first, so that `outer` cannot take it over. */
static bool precedes_its_user(const struct link *link, const struct object *inner,
                              const struct object *outer)
{
	if (!inner->links.len || !inner->modules.len ||
	    !covers(outer, inner->modules.items[0]->id) || ids_of(outer).len <= ids_of(inner).len)
		return false;
	vec_each (library, &link->libraries)
		if (library == inner || library == outer)
			return library == inner;
	return false;
}

const char *library_entanglement(const struct link *link, const struct object *library,
                                 const struct map *taken)
{
	struct args ids = ids_of(library);

	if (!library->modules.len || !library_can_be_taken_over(library))
		return NULL;
	vec_each (id, &ids) {
		const struct module *module = map_get(taken, id);

		if (module && module->object != library)
			return str_format("as its library shares device code with %s",
			                  module->object->name);
	}
	if (!library->links.len && !link->inputs.shared) {
		bool covered = false;

		vec_each (other, &link->libraries)
			covered |= ids.len && covers(other, ids.items[0]);
		if (!covered)
			return "as its library was left without a device link";
	}
	vec_each (object, &link->inputs.objects)
		if (object->eager && ids.len && covers(object, ids.items[0]))
			return str_format("as %s covers it", object->name);
	vec_each (other, &link->libraries) {
		if (other == library || !other->modules.len)
			continue;
		if ((are_siblings(library, other) && !has_umbrella(link, library, other)) ||
		    precedes_its_user(link, other, library))
			return str_format("as its library shares device code with %s", other->name);
	}
	return NULL;
}

bool library_is_used(const struct device_link *device, const struct object *library)
{
	vec_each (module, &library->modules)
		if (module->backend == device->backend && module->use == USE_NEEDED)
			return true;
	return false;
}

/* Marks the modules that `user` reaches, if they are in another file or `user` is itself marked. */
static void mark_reached(struct resolver *resolver, const struct module *user, struct map *reached,
                         bool any_file, struct modules *queue)
{
	const struct device_symbols *symbols = resolver_symbols(resolver, user);

	vec_each (name, &symbols->undefined) {
		struct module *definer = resolver_definer(resolver, name);

		if (definer && (any_file || definer->object != user->object) &&
		    map_add(reached, definer->id, user))
			vec_push(queue, definer);
	}
}

static bool find_shared_state(struct device_link *device)
{
	struct resolver resolver =
		resolver_of(&device->modules, device->archs.items[device->archs.len - 1]);
	struct modules queue = { 0 };
	struct map reached = { 0 };
	bool opaque = false;

	vec_each (module, &device->modules) {
		opaque |= resolver_symbols(&resolver, module)->opaque;
		mark_reached(&resolver, module, &reached, false, &queue);
	}
	vec_each (module, &queue)
		mark_reached(&resolver, module, &reached, true, &queue);
	vec_each (module, &device->modules)
		module->shares_state = resolver_symbols(&resolver, module)->variables.len &&
		                       (opaque || map_get(&reached, module->id));
	return !resolver.failed;
}

static const char *a_variable_of(const struct module *module)
{
	vec_each (code, &module->codes)
		if (code->symbols && code->symbols->variables.len)
			return demangle(code->symbols->variables.items[0]);
	return "a variable";
}

/* A library that serves only device code looks unneeded to the linker. */
static void keep_needed(struct link *link, const struct object *library)
{
	vec_each (input, &link->inputs.list) {
		if (input->file != library->file)
			continue;
		args_add(&link->host.back, "-Wl,--push-state,--no-as-needed,-Bdynamic");
		add_linker_word(&link->host.back,
		                input->searched ? str_format("-l:%s", path_base(input->path))
		                                : input->path);
		args_add(&link->host.back, "-Wl,--pop-state");
		return;
	}
}

bool libraries_check(struct device_link *device)
{
	struct link *link = device->link;
	struct map linked = { 0 };
	bool any = false;

	if (!device->backend->links_across_libraries || !device->archs.len)
		return true;
	vec_each (library, &link->libraries)
		any |= library->modules.len > 0;

	/* A program is never taken over, so without libraries it has nothing to watch for. */
	if ((any || link->inputs.shared || link->device_only) && !find_shared_state(device))
		return false;

	vec_each (module, &device->modules)
		map_add(&linked, module->id, module);
	vec_each (library, &link->libraries) {
		vec_each (copy, &library->modules) {
			const struct module *module = map_get(&linked, copy->id);

			if (module == copy && module->shares_state && !copy->interposable)
				return fail("%s: the device variable %s would exist twice, because "
				            "this library "
				            "keeps its registration to itself (by -Bsymbolic, a "
				            "version script "
				            "or --exclude-libs); export "
				            "__cudaRegisterLinkedBinary_* from it, or "
				            "link its code statically",
				            library->name, a_variable_of(module));
		}
		if (library_is_used(device, library) && !link->device_only)
			keep_needed(link, library);
	}
	return true;
}
