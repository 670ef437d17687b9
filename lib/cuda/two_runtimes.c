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
#include "cuda/launches.h"
#include "cuda/managed.h"
#include "cuda/toolkit.h"
#include "runtime/library.h"

#define FIRST_TO_SHARE_IMAGES 130

bool two_runtimes_has_shared(const struct object *file)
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
	       !(two_runtimes_has_shared(taker) && two_runtimes_has_shared(library));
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

struct checker {
	const struct device_side *side;
	struct output_runtime runtime;
	bool meets_other_runtime; /* in some library */
	bool may_lose_launches;   /* to such a library, if that would not notice */
};

static bool shares_its_runtime(const struct checker *checker)
{
	vec_each (library, &checker->side->link->libraries.list)
		if (!checker->runtime.is_static && two_runtimes_has_shared(library))
			return true;
	return false;
}

/* The first of `names` that the object's host code surely uses through its own runtime, or NULL. */
static const char *used_by(const struct checker *checker, const struct object *object,
                           const struct map *names)
{
	struct args kernels = { 0 };

	vec_each (symbol, &object_symbols(object)->list) {
		const char *call = map_get(names, symbol.name);

		if (!call || !object_has_symbol(object, call, false))
			continue;
		if (!str_equal(call, LAUNCH))
			return symbol.name;
		args_add(&kernels, symbol.name);
	}
	if (!kernels.len)
		return NULL;

	struct map callees = calls_read(&object->elf);

	vec_each (kernel, &kernels)
		if (map_get(&callees, kernel))
			return kernel;

	/* A launch through a pointer may be of any kernel that has the output's runtime. */
	return launches_has_kernels(checker->side) || shares_its_runtime(checker)
	               ? NULL
	               : kernels.items[0];
}

static bool names_any(const struct device_side *side, const struct map *names)
{
	vec_each (object, &side->link->inputs.objects)
		if (device_side_may_load(side, object))
			vec_each (symbol, &object_symbols(object)->list)
				if (!symbol.defined && map_get(names, symbol.name))
					return true;
	return false;
}

/*
 * A launch would do nothing, as cuda/launches.c explains. A __managed__ variable's address is
 * likewise known to only one of the runtimes.
 */
static bool check_host_uses(struct checker *checker, const struct unit *unit,
                            const struct object *library)
{
	const struct device_side *side = checker->side;
	struct map names = runtime_symbols(unit, library);
	struct objects users =
		names.entries ? modules_own_objects(&unit->modules.list) : (struct objects){ 0 };

	checker->meets_other_runtime = true;
	vec_each (object, &users)
		vec_each (symbol, &object_symbols(object)->list)
			if (symbol.defined && map_get(&names, symbol.name))
				*map_slot(&names, symbol.name) = NULL;
	vec_each (object, &users) {
		const char *name = used_by(checker, object, &names);

		if (name)
			return fail(
				"%s: its host code cannot use %s of %s, since that library and %s "
				"have a CUDA runtime each; " ONE_RUNTIME,
				object->name, demangle(name), library->name, side->link->output);
	}
	checker->may_lose_launches |=
		!library->identity && names.entries && names_any(side, &names);
	return true;
}

/* Gives the runtime the version of the output's own code, which says best what it must be. */
static struct output_runtime as_compiled_for(const struct unit *unit, struct output_runtime runtime)
{
	const struct module *module = unit_own_module(unit);

	if (!module && runtime.major)
		return runtime;
	if (!module)
		module = unit->modules.list.items[0];
	runtime.path = module->object->name;
	runtime.major = cuda_origin(&module->codes).version / 10;
	return runtime;
}

/* One runtime registers the image, and the library's is handed what that returns. */
static bool check_versions(const struct link *link, const struct unit *unit,
                           const struct object *library, struct output_runtime runtime)
{
	unsigned other = cuda_origin(&library->modules.items[0]->codes).version / 10;

	runtime = as_compiled_for(unit, runtime);
	if (runtime.major && other && runtime.major != other)
		return fail(
			"%s: it has the runtime of CUDA %u, so cannot share device code in %s with "
			"%s, which is from CUDA %u; build both with one major version",
			library->name, other, link->output, runtime.path, runtime.major);
	return true;
}

static bool check_unit(struct checker *checker, const struct unit *unit)
{
	const struct device_side *side = checker->side;
	bool one_runtime = !checker->runtime.is_static;

	vec_each (library, &unit->sharing.libraries)
		one_runtime &= two_runtimes_has_shared(library);
	vec_each (library, &unit->sharing.libraries)
		if (!check_versions(side->link, unit, library, checker->runtime) ||
		    (!one_runtime && !check_need(side->link, unit, library)))
			return false;
	vec_each (library, &side->link->libraries.list)
		if (library->modules.len &&
		    slots_get(&side->selection->libraries_in_use, library->index) &&
		    (checker->runtime.is_static || !two_runtimes_has_shared(library)) &&
		    !check_host_uses(checker, unit, library))
			return false;
	return true;
}

bool two_runtimes_check(const struct backend *self, const struct device_side *side,
                        struct output_runtime runtime, struct additions *out)
{
	struct checker checker = { .side = side, .runtime = runtime };

	vec_each (device, &side->links)
		if (device->unit->backend == self && device->unit->archs.len &&
		    !check_unit(&checker, device->unit))
			return false;

	/* A library cannot know who will launch its kernels. */
	checker.meets_other_runtime |=
		side->link->inputs.shared && side->selection->modules.list.len;
	return !checker.meets_other_runtime || launches_guard(side, checker.may_lose_launches, out);
}

/* The runtime is not chosen yet, so it counts as nvcc's default unless the line names the other. */
bool two_runtimes_check_step(const struct link *link, const struct unit *unit)
{
	const struct arg *choice = line_last(&link->invocation->line, NVCC_cudart);
	bool shared_runtime = (choice && str_equal(choice->value, "shared")) ||
	                      inputs_file_named(&link->inputs, "libcudart.so");

	vec_each (variable, &unit->selection->shared)
		if (!check_versions(link, unit, variable.library, (struct output_runtime){ 0 }) ||
		    (!(shared_runtime && two_runtimes_has_shared(variable.library)) &&
		     !check_need(link, unit, variable.library)))
			return false;
	return true;
}

bool two_runtimes_looks_up(const struct object *object)
{
	vec_each (symbol, &object_symbols(object)->list)
		if (!symbol.defined && str_after(symbol.name, "cuda") &&
		    strstr(symbol.name, "Symbol"))
			return true;
	return object_symbols(object)->opaque;
}

void two_runtimes_mark(const struct device_side *side, struct elf_writer *writer)
{
	vec_each (object, &side->link->inputs.objects)
		if (device_side_may_load(side, object) && two_runtimes_looks_up(object))
			return;
	pieces_zeros(&elf_writer_section(writer, LIBRARY_NO_LOOKUPS, 0, 1)->contents, 1);
}
