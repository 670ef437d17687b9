/*
 * Each file that is linked with the static CUDA runtime has a copy of its own. When a program takes
 * a library over, the program's copy registers the image, and the library's is handed the result:
 *
 *     app          handle = __cudaRegisterFatBinary(image)
 *     libbase.so   __cudaRegisterFunction(handle, base_kernel), and later base_kernel<<<...>>>()
 *
 * The runtime of CUDA 13 can launch that kernel. An older one looks only in the images that it
 * registered itself, and says "invalid device function". Each check here finds one such use of
 * device code through the wrong copy. With the shared runtime there is one copy, and none applies.
 */
#include "cuda/two_runtimes.h"

#include "base/diag.h"
#include "binary/calls.h"
#include "binary/demangle.h"
#include "cuda/earlier_image.h"
#include "cuda/managed.h"
#include "cuda/toolkit.h"
#include "runtime/library.h"

#define FIRST_TO_SHARE_IMAGES 130

#define LAUNCH "__cudaPushCallConfiguration"
#define LAUNCH_ENDS "__cudaPopCallConfiguration"

#define ONE_RUNTIME "link them all with the shared CUDA runtime (-cudart shared, or -lcudart)"

static bool has_shared_runtime(const struct object *file)
{
	for (size_t i = 0; i < COUNT(shared_runtime_imports); i++)
		if (object_has_symbol(file, shared_runtime_imports[i], false))
			return true;
	return false;
}

static bool has_old_runtime(const struct link *link, const struct object *library)
{
	unsigned version = cuda_origin(&library->modules.items[0]->codes).version;

	if (!version && toolkit_of(link)) /* LTO IR does not say */
		version = toolkit_version(toolkit_of(link));
	return version < FIRST_TO_SHARE_IMAGES;
}

/*
 * An old runtime can reach nothing in the image, which is harmless only for variables that host
 * code leaves alone. A new one lacks just the addresses of __managed__ variables, which go to the
 * runtime that loads the image.
 */
struct runtime_need two_runtimes_need(const struct link *link, const struct unit *unit,
                                      const struct object *library)
{
	bool is_old = has_old_runtime(link, library);
	struct runtime_need need = { 0 };

	vec_each (module, &library->modules) {
		if (module->is_runtime || !map_get(&unit->modules.by_id, module->id))
			continue;

		const struct device_symbols *symbols = unit_symbols(unit, module);

		if (is_old && symbols->kernels.len)
			return (struct runtime_need){ LIBRARY_NO_SUCH_SECTION,
				                      symbols->kernels.items[0] };
		if (symbols->has_managed && symbols->variables.len)
			return (struct runtime_need){ is_old ? LIBRARY_NO_SUCH_SECTION
				                             : LIBRARY_FINDS_MANAGED,
				                      symbols->variables.items[0] };
		if (is_old && symbols->variables.len)
			need = (struct runtime_need){ LIBRARY_NO_LOOKUPS,
				                      symbols->variables.items[0] };
	}
	return need;
}

bool two_runtimes_clash(const struct object *taker, const struct object *library,
                        const char *section)
{
	return section && !elf_find(&library->elf, section, NULL) &&
	       !(has_shared_runtime(taker) && has_shared_runtime(library));
}

static bool check_need(const struct link *link, const struct unit *unit,
                       const struct object *library)
{
	struct runtime_need need = two_runtimes_need(link, unit, library);

	if (!need.section || elf_find(&library->elf, need.section, NULL))
		return true;
	if (str_equal(need.section, LIBRARY_FINDS_MANAGED))
		return fail(
			"%s: its host code would crash on its __managed__ variables, since not "
			"all of the files that share its device code in %s share a CUDA runtime; "
			"link it through rdcwrap, or " ONE_RUNTIME,
			library->name, link->output);
	return fail("%s: its host code could no longer use %s once %s takes it over, since before "
	            "CUDA 13 the files that share device code must share a runtime; " ONE_RUNTIME,
	            library->name, demangle(need.name), link->output);
}

/* Maps the library's exported kernels and __managed__ variables to the runtime's function for each.
 */
static struct map runtime_symbols(const struct unit *unit, const struct object *library)
{
	struct map names = { 0 }, exported = { 0 };

	vec_each (module, &library->modules) {
		vec_each (name, &unit_symbols(unit, module)->kernels)
			map_add(&names, name, LAUNCH);
		vec_each (name, &unit_symbols(unit, module)->managed)
			map_add(&names, name, INIT_MODULE);
	}
	vec_each (symbol, &object_symbols(library)->list)
		if (symbol.defined && map_get(&names, symbol.name))
			map_add(&exported, symbol.name, map_get(&names, symbol.name));
	return exported;
}

static struct objects own_objects(const struct unit *unit)
{
	struct objects objects = { 0 };
	struct slots seen = { 0 };

	vec_each (module, &unit->modules.list) {
		if (object_is_shared(module->object) || slots_get(&seen, module->object->index))
			continue;
		slots_set(&seen, module->object->index, module);
		vec_push(&objects, module->object);
	}
	return objects;
}

/* What an object's launches may be of. */
struct launches {
	struct map callees;
	bool has_unknown; /* through a pointer, or in code whose calls do not show */
};

static bool is_stub(const char *name)
{
	return strstr(name, "__device_stub_") || str_equal(name, LAUNCH_ENDS);
}

/*
 * A launch calls LAUNCH and then the kernel's host function, which calls a stub, which calls
 * LAUNCH_ENDS. The last two may be inlined. So a function with more calls of the first than of all
 * the others launches through a pointer. `kernels` has those that other objects may define.
 */
static struct launches launches_of(const struct object *object, const struct map *kernels)
{
	struct host_functions functions = calls_read(&object->elf);
	struct launches launches = { 0 };
	struct map host_functions = { 0 };

	vec_each (function, &functions) {
		bool calls_stub = false;

		vec_each (callee, &function.callees) {
			map_add(&launches.callees, callee, callee);
			calls_stub |= is_stub(callee);
		}
		if (calls_stub && !args_has(&function.callees, LAUNCH))
			map_add(&host_functions, function.name, object);
	}
	launches.has_unknown = !map_get(&launches.callees, LAUNCH);
	vec_each (function, &functions) {
		size_t begun = 0, ended = 0;

		vec_each (callee, &function.callees) {
			begun += str_equal(callee, LAUNCH);
			ended += is_stub(callee) || map_get(&host_functions, callee) ||
			         map_get(kernels, callee);
		}
		launches.has_unknown |= begun > ended;
	}
	return launches;
}

/* The first of `names` that the object's host code may use through its own runtime, or NULL. */
static const char *used_by(const struct object *object, const struct map *names,
                           const struct map *kernels)
{
	struct launches launches = { 0 };

	vec_each (symbol, &object_symbols(object)->list) {
		const char *call = map_get(names, symbol.name);

		if (!call || !object_has_symbol(object, call, false))
			continue;
		if (!str_equal(call, LAUNCH))
			return symbol.name;
		if (!launches.callees.entries)
			launches = launches_of(object, kernels);
		if (launches.has_unknown || map_get(&launches.callees, symbol.name))
			return symbol.name;
	}
	return NULL;
}

/*
 * A launch leaves its grid with the caller's runtime, and the kernel's host function asks the
 * library's, and so does nothing. A __managed__ variable's address is likewise known to only one.
 */
static bool check_host_uses(const struct link *link, const struct unit *unit,
                            const struct object *library)
{
	struct map names = runtime_symbols(unit, library);
	struct objects users = names.entries ? own_objects(unit) : (struct objects){ 0 };
	struct map own_kernels = { 0 };

	vec_each (object, &users) {
		vec_each (symbol, &object_symbols(object)->list)
			if (symbol.defined && map_get(&names, symbol.name))
				*map_slot(&names, symbol.name) = NULL;
		vec_each (module, &object->modules)
			vec_each (name, &unit_symbols(unit, module)->kernels)
				map_add(&own_kernels, name, object);
	}
	vec_each (object, &users) {
		const char *name = used_by(object, &names, &own_kernels);

		if (name)
			return fail(
				"%s: its host code cannot use %s of %s, since that library and %s "
				"have a CUDA runtime each; " ONE_RUNTIME,
				object->name, demangle(name), library->name, link->output);
	}
	return true;
}

/* One runtime registers the image, and the library's is handed what that returns. */
static bool check_versions(const struct link *link, const struct unit *unit,
                           const struct object *library)
{
	const struct module *first = unit->modules.list.items[0];
	unsigned own = cuda_origin(&first->codes).version / 10;
	unsigned other = cuda_origin(&library->modules.items[0]->codes).version / 10;

	return !own || !other || own == other ||
	       fail("%s: it has the runtime of CUDA %u, so cannot share device code in %s with %s, "
	            "which CUDA %u compiled; build both with one major version",
	            library->name, other, link->output, first->object->name, own);
}

static bool check_unit(const struct device_side *side, const struct unit *unit, bool static_runtime)
{
	bool one_runtime = !static_runtime;

	vec_each (library, &unit->sharing.libraries)
		one_runtime &= has_shared_runtime(library);
	vec_each (library, &unit->sharing.libraries)
		if (!check_versions(side->link, unit, library) ||
		    (!one_runtime && !check_need(side->link, unit, library)))
			return false;
	vec_each (library, &side->link->libraries.list)
		if (library->modules.len &&
		    slots_get(&side->selection->libraries_in_use, library->index) &&
		    (static_runtime || !has_shared_runtime(library)) &&
		    !check_host_uses(side->link, unit, library))
			return false;
	return true;
}

bool two_runtimes_check(const struct backend *self, const struct device_side *side,
                        bool static_runtime)
{
	vec_each (device, &side->links)
		if (device->unit->backend == self && device->unit->archs.len &&
		    !check_unit(side, device->unit, static_runtime))
			return false;
	return true;
}

bool two_runtimes_looks_up(const struct object *object)
{
	if (object_is_shared(object))
		return !elf_find(&object->elf, LIBRARY_NO_LOOKUPS, NULL);
	vec_each (symbol, &object_symbols(object)->list)
		if (!symbol.defined && str_after(symbol.name, "cuda") &&
		    strstr(symbol.name, "Symbol"))
			return true;
	return object_symbols(object)->opaque;
}

void two_runtimes_mark(const struct device_side *side, struct elf_writer *writer)
{
	vec_each (object, &side->link->inputs.objects)
		if (!object_is_shared(object) && device_side_may_load(side, object) &&
		    two_runtimes_looks_up(object))
			return;
	pieces_zeros(&elf_writer_section(writer, LIBRARY_NO_LOOKUPS, 0, 1)->contents, 1);
}
