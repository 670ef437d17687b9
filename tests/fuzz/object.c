/* Every back end's scan of a file, and the symbols, host and device, of what it finds. */
#include "fuzz.h"

#include "../../wrapper/backends.h"
#include "cuda/cuda.h"
#include "cuda/earlier_image.h"
#include "host/placement.h"
#include "pack/seal_variables.h"

static void fuzz(struct span input)
{
	struct loader loader = { .backends = backends, .scans_everything = true };

	/* A thin archive would have other files read. */
	const struct file *file =
		span_starts(input, "!<thin>") ? NULL : loader_read(&loader, "input", input);

	if (!file)
		return;
	vec_each (object, &file->objects) {
		if (object->fault)
			continue;
		object_symbols(object);
		if (object->format == OBJECT_ELF)
			seal_clash_among(&(struct objects){
				.items = (const struct object *[]){ object, object }, .len = 2 });
		vec_each (module, &object->modules) {
			module_hash(module);
			vec_each (code, &module->codes)
				module_symbols(module, code, NULL);
			if (module->backend != &cuda_backend)
				continue;
			cuda_origin(&module->codes);
			module_digest(module);
		}
		vec_each (earlier, &object->links) {
			if (earlier->backend != &cuda_backend)
				continue;
			cuda_image_options(&earlier->codes);
			vec_each (module, &object->modules)
				if (module->backend == &cuda_backend)
					cuda_has_changed(earlier, module);
		}
	}
	size_headroom(&loader, file);
}
