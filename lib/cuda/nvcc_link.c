/*
 * nvcc's object has the image, and the toolkit's stub to register it. Our guarantees for shared
 * libraries and stale code come from having our own registration and record there instead, so only
 * the image is kept. That is right as long as the stub does no more than ours, which shows in its
 * source and in the object's symbols.
 */
#include "cuda/nvcc_link.h"

#include "cuda/arch.h"
#include "cuda/cuda.h"
#include "cuda/module.h"
#include "state/settings.h"

#define REGISTERS "__cudaRegisterFatBinary __cudaRegisterFatBinaryEnd __cudaUnregisterFatBinary"

struct job nvcc_link_job(const struct nvlink_inputs *inputs, const struct toolkit *toolkit,
                         const struct args *archs)
{
	struct job job = { .title = "device link by nvcc",
		           .command.response = RESPONSE_OPTIONS_FILE,
		           .folder = inputs->folder };
	struct args *argv = &job.command.argv;

	args_add(argv, toolkit->nvcc, "-dlink");
	args_append(argv, &toolkit->options);
	vec_each (arch, archs)
		args_add(argv, "-gencode", cuda_gencode(arch));
	if (nvlink_must_ignore_host_info(inputs, toolkit))
		args_add(argv, "-Xnvlink", "-ignore-host-info");
	if (settings.pic != PIC_OFF)
		args_add(argv, "-Xcompiler", "-fPIC");
	args_add(argv, "-Xcompiler", "-fno-lto");
	vec_each (file, &inputs->files) {
		vec_push(&job.inputs, (struct job_input){ .file = file });
		args_add(argv, file->path);
	}
	args_add(&job.outputs, str_format("%s/nvcc.o", inputs->folder));
	args_add(argv, "-o", job.outputs.items[0]);
	args_add(&job.command.env, "NVCC_PREPEND_FLAGS=", "NVCC_APPEND_FLAGS=");
	return job;
}

/* The host compiler may add calls of its own, as for a sanitizer. */
static const char *unknown_call(const struct object *object)
{
	vec_each (symbol, &object_symbols(object)->list) {
		const char *name = symbol.name + strspn(symbol.name, "_");

		if (!symbol.defined && (str_after(name, "cu") || str_after(name, "nv")) &&
		    !str_among(symbol.name, REGISTERS))
			return symbol.name;
	}
	return NULL;
}

const char *nvcc_link_image(const struct link *link, struct span bytes, struct new_image *image)
{
	struct loader loader = { .backends = link->loader->backends };
	const struct file *file = loader_read(&loader, "nvcc.o", bytes);
	const struct object *object =
		file && file->kind == FILE_OBJECT ? file->objects.items[0] : NULL;
	struct map awaited = { 0 };

	if (!object || object->fault || !object->is_only_link || object->links.len != 1 ||
	    object->links.items[0]->images.len != 1)
		return "its device link holds other things than one image";
	if (unknown_call(object))
		return str_format("its device link also needs %s", unknown_call(object));

	vec_each (module, &image->modules)
		map_add(&awaited, module->id, module);
	vec_each (symbol, &object_symbols(object)->list) {
		const char *id = symbol.defined ? str_after(symbol.name, CUDA_ENTRY) : NULL;

		if (id && map_get(&awaited, id))
			*map_slot(&awaited, id) = NULL;
		else if (id && (cuda_is_runtime_id(id) || cuda_is_source_id(id)))
			args_add(&image->extra_ids, id);
	}
	vec_each (module, &image->modules)
		if (module->codes.len && !module->is_runtime && map_get(&awaited, module->id))
			return str_format("its device link leaves out %s", module->object->name);
	image->fatbin = pieces_of(object->links.items[0]->images.items[0].bytes);
	return NULL;
}
