#include "cuda/lto_apart.h"

#include "cuda/ir_compile.h"
#include "cuda/registers.h"
#include "job/runner.h"
#include "state/settings.h"

/* A group, for one arch. */
struct lto_image {
	struct group group;

	/* One LTO would fit each function to the kernels that call it. Here all get the least. */
	unsigned registers;
};

/* Modules whose IR is optimised together. */
struct parcel {
	struct modules modules;
	const char *arch;
	struct lto_image *image;
};

struct parcels {
	VEC(struct parcel *) list;
};

/* Gives the group without the modules that have IR, which go into a new parcel for each file. */
static struct group *take_ir_out(const struct unit_options *options, const struct group *group,
                                 const char *arch, const struct slots *files, struct parcels *out)
{
	struct lto_image *image = NEW(struct lto_image);
	struct group *rest = &image->group;
	struct map by_file = { 0 };

	image->registers = CUDA_MOST_REGISTERS;
	rest->needs_runtime = group->needs_runtime;
	vec_each (module, &group->modules.list) {
		const struct object *library = slots_get(files, module->index);

		if (!unit_options_ir(options, module, arch)) {
			module_set_add(&rest->modules, module);
			continue;
		}

		struct parcel **parcel =
			(void *)map_slot(&by_file, library ? library->file->path : "");

		if (!*parcel) {
			*parcel = arena_copy(&(struct parcel){ .arch = arch, .image = image },
			                     sizeof(**parcel));
			vec_push(&out->list, *parcel);
		}
		vec_push(&(*parcel)->modules, module);
	}
	return rest;
}

bool lto_apart_compile(const struct link *link, const struct unit_options *options,
                       const struct groups *groups, const struct slots *files, struct jobs *jobs,
                       struct map *out)
{
	struct parcels parcels = { 0 };
	struct map by_arch = { 0 };
	struct jobs own = { .limit = jobs->limit, .echo = jobs->echo };
	struct job job;

	vec_each (arch, &options->lto_archs) {
		struct groups *compiled = NEW(struct groups);

		vec_each (group, groups)
			vec_push(compiled, take_ir_out(options, group, arch, files, &parcels));
		map_add(&by_arch, arch, compiled);
	}
	vec_each (parcel, &parcels.list) {
		if (!ir_compile_job(link, options->lto, &parcel->modules, parcel->arch, &job))
			return false;
		vec_push(&own.list, jobs_add(jobs, job));
	}
	if (settings.dry_run || jobs_run(&own))
		return true;
	vec_each (parcel, &parcels.list) {
		unsigned limit = ir_registers_of_callers(own.list.items[parcel_at]);

		parcel->image->registers =
			limit < parcel->image->registers ? limit : parcel->image->registers;
	}
	vec_each (parcel, &parcels.list)
		module_set_add(&parcel->image->group.modules,
		               ir_compiled(own.list.items[parcel_at], parcel->image->registers));
	*out = by_arch;
	return true;
}
