#include "cuda/runtime.h"

#include "base/diag.h"
#include "base/path.h"
#include "cuda/cuda.h"
#include "cuda/driver_api.h"
#include "cuda/earlier_image.h"
#include "cuda/identity.h"
#include "cuda/layout.h"
#include "cuda/managed.h"
#include "cuda/registration.h"
#include "cuda/rivals.h"
#include "cuda/toolkit.h"
#include "cuda/two_runtimes.h"
#include "input/vendor.h"
#include "state/settings.h"

#include <stdlib.h>

#define STATIC_RUNTIME "libcudart_static.a"
#define SHARED_RUNTIME "libcudart.so"

struct args cuda_library_dirs(const struct invocation *invocation, uint16_t machine,
                              const char *name)
{
	const char *nvcc = vendor_is_nvidia(name) ? cuda_find_nvcc(invocation) : NULL;

	return nvcc ? layout_library_dirs_for(machine, layout_root(nvcc)) : (struct args){ 0 };
}

struct adder {
	const struct backend *backend;
	const struct device_side *side;
	const char *root; /* of the toolkit, or NULL */
	struct additions *out;
	struct output_runtime runtime;
};

static const char *find_library(const struct adder *adder, const char *pattern)
{
	return layout_find_library_for(adder->side->link->inputs.machine, adder->root, pattern);
}

/* By name, or else by content, for an archive that the runtime was merged into. */
static const struct file *runtime_on_line(const struct inputs *inputs)
{
	const struct file *named = inputs_file_named(inputs, "libcudart");

	if (named)
		return named;
	vec_each (object, &inputs->objects)
		if (!object->images.len && !object->modules.len &&
		    object_has_symbol(object, "__cudaRegisterFatBinaryEnd", true))
			return object->file;
	return NULL;
}

/* The major version of the toolkit that compiled the object, or 0 if it does not say. */
static unsigned compiled_by(const struct backend *backend, const struct object *object)
{
	vec_each (module, &object->modules)
		if (module->backend == backend && !module->is_runtime)
			return cuda_origin(&module->codes).version / 10;
	vec_each (image, &object->images)
		if (image.backend == backend)
			return cuda_origin(&image.codes).version / 10;
	return 0;
}

/*
 * An object from another major version than a runtime's, or NULL. The two would link, but some
 * functions keep their names and change their parameters between those.
 */
static const struct object *object_unfit_for(const struct adder *adder, unsigned major)
{
	vec_each (object, &adder->side->link->inputs.objects) {
		if (!major || !object_has_device_code(object) || object->file->vendor ||
		    !device_side_may_load(adder->side, object))
			continue;

		unsigned own = compiled_by(adder->backend, object);

		if (own && own != major)
			return object;
	}
	return NULL;
}

/* 13 for libcudart.so.13.0.96, or 0. */
static unsigned major_in(const char *name)
{
	const char *version = name ? str_after(path_base(name), SHARED_RUNTIME ".") : NULL;

	return version ? (unsigned)strtoul(version, NULL, 10) : 0;
}

/* A static runtime's name has no version, so it goes by the shared one beside it. */
static unsigned major_of(const char *runtime)
{
	return major_in(runtime)
	               ? major_in(runtime)
	               : major_in(path_real(path_join(path_dir(runtime), SHARED_RUNTIME)));
}

static void add_runtime(struct adder *adder, const char *path)
{
	adder->runtime.path = path;
	additions_add(adder->out, ADD_LIBRARY, path);
}

/* For a runtime that we take from the toolkit, rather than one that the line names. */
static bool check_toolkit_version(const struct adder *adder, const char *runtime)
{
	unsigned named = major_of(runtime);
	const struct toolkit *toolkit = named ? NULL : toolkit_of(adder->side->link);
	unsigned major = toolkit ? toolkit_version(toolkit) / 10 : named;
	const struct object *unfit = object_unfit_for(adder, major);

	return !unfit ||
	       fail("%s: it was compiled by CUDA %u, but the runtime that rdcwrap found, %s, is "
	            "CUDA "
	            "%u's; name the right toolkit with " SETTINGS_FLAG "nvcc=PATH, or put its "
	            "libcudart on the line",
	            unfit->name, compiled_by(adder->backend, unfit), runtime, major);
}

/* If a library on the line uses the shared runtime, that is the user's choice. */
static bool add_runtime_of_libraries(struct adder *adder)
{
	const struct libraries *libraries = &adder->side->link->libraries;

	vec_each (library, &libraries->list) {
		struct args needed = elf_dynamic_strings(&library->elf, DT_NEEDED);

		vec_each (name, &needed) {
			if (!str_after(name, SHARED_RUNTIME))
				continue;

			const struct object *found = map_get(&libraries->by_name, name);
			const char *path = found         ? found->path
			                   : adder->root ? find_library(adder, name)
			                                 : NULL;

			if (!path || object_unfit_for(adder, major_in(name)))
				continue;
			add_runtime(adder, path);

			/* The output now needs it first, and must find it as the library did. */
			if (elf_dynamic_strings(&library->elf, DT_RUNPATH).len ||
			    elf_dynamic_strings(&library->elf, DT_RPATH).len)
				additions_add(
					adder->out, ADD_LINKER_WORD,
					str_format("-rpath=%s", path_dir(path_absolute(path))));
			return true;
		}
	}
	return false;
}

static void add_static_runtime(struct adder *adder, const char *path)
{
	const struct link *link = adder->side->link;
	const struct vendor_library *vendor = vendor_find(path);

	adder->runtime.is_static = true;
	add_runtime(adder, path);
	for (size_t i = 0; vendor && i < vendor->needs.len; i++)
		additions_add(adder->out, ADD_LIBRARY, str_format("-l%s", vendor->needs.items[i]));

	/* libtool names the C library itself, and so before all of these. */
	if (line_last(&link->host.line, GCC_nostdlib, GCC_nodefaultlibs) &&
	    inputs_file_named(&link->inputs, "libc.so"))
		additions_add(adder->out, ADD_LIBRARY, "-lc");
}

static bool complete_runtime_on_line(struct adder *adder, const struct file *runtime)
{
	const struct link *link = adder->side->link;

	vec_each (input, &link->inputs.list)
		if (input->file == runtime && input->from_toolkit &&
		    !check_toolkit_version(adder, runtime->path))
			return false;

	/* What we added comes after it, and may be the first to need it. */
	if ((adder->out->list.len || link->host.extended) && runtime->vendor &&
	    !runtime->objects.items[0]->eager)
		add_static_runtime(adder, runtime->path);
	return true;
}

static bool add_missing_runtime(struct adder *adder)
{
	const struct link *link = adder->side->link;
	const struct arg *choice = line_last(&link->invocation->line, NVCC_cudart);
	const char *path;

	if (choice ? str_equal(choice->value, "none") : !settings.add_cudart) {
		explain("no CUDA runtime is added, as %s asks",
		        choice ? "-cudart none" : "the add-cudart setting");
		return true;
	}
	if (choice && str_equal(choice->value, "shared") && adder->root &&
	    (path = find_library(adder, SHARED_RUNTIME "*"))) {
		add_runtime(adder, path);
		return check_toolkit_version(adder, path);
	}
	if (!link->inputs.static_only && add_runtime_of_libraries(adder))
		return true;
	if (!adder->root || !(path = find_library(adder, STATIC_RUNTIME))) {
		explain("no toolkit was found for the link's processor, so no CUDA runtime is "
		        "added");
		return true;
	}
	add_static_runtime(adder, path);
	return check_toolkit_version(adder, path);
}

/* Only nvlink can tell whether a new image has cudadevrt in it. If not, the archive adds nothing.
 */
static bool may_need_device_runtime(const struct adder *adder)
{
	vec_each (device, &adder->side->links)
		if (device->unit->backend == adder->backend && !device->unit->deferred &&
		    (!device->unit->reused || device->unit->reused->uses_runtime))
			return true;
	vec_each (earlier, &adder->side->kept)
		if (earlier->uses_runtime)
			return true;
	return false;
}

static bool has_vendor_library(const struct inputs *inputs)
{
	vec_each (file, &inputs->files)
		if (file->vendor && !file->vendor->is_runtime && !file->vendor->is_amds)
			return true;
	return false;
}

static bool add_libraries(struct adder *adder)
{
	const struct link *link = adder->side->link;

	/* nvcc's group of libraries serves whatever comes before it. */
	if ((link->policy.gpu_driver && inputs_file_named(&link->inputs, "libcudart")) ||
	    !(has_vendor_library(&link->inputs) ||
	      device_side_has_code(adder->side, adder->backend)))
		return true;

	const struct file *runtime = runtime_on_line(&link->inputs);
	const char *nvcc = toolkit_find_nvcc(link), *path;

	adder->root = nvcc ? layout_root(nvcc) : NULL;
	if (adder->root && may_need_device_runtime(adder) &&
	    !inputs_file_named(&link->inputs, "libcudadevrt") &&
	    (path = find_library(adder, "libcudadevrt.a")))
		additions_add(adder->out, ADD_LIBRARY, path);
	if (!(runtime ? complete_runtime_on_line(adder, runtime) : add_missing_runtime(adder)))
		return false;
	additions_add(adder->out, ADD_CXX_RUNTIME, NULL);
	return true;
}

bool cuda_add_runtime(const struct backend *self, const struct device_side *side,
                      struct additions *out)
{
	const struct inputs *inputs = &side->link->inputs;
	const struct file *named = inputs_file_named(inputs, "libcudart");
	struct adder adder = { .backend = self,
		               .side = side,
		               .out = out,
		               .runtime = { .path = named ? named->path : NULL,
		                            .is_static =
		                                    inputs_file_named(inputs, STATIC_RUNTIME) } };

	if (!add_libraries(&adder) || !driver_api_lend_stubs(side->link, out))
		return false;
	if (adder.runtime.path)
		adder.runtime.major = major_of(adder.runtime.path);
	if (device_side_has_code(side, self))
		driver_api_check_library(side);
	rivals_warn(side->link);
	registration_export(side, out);
	return two_runtimes_check(self, side, adder.runtime, out) &&
	       identity_add(self, side, out) && managed_mend(side, out);
}
