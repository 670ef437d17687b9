/*
 * Most of the time of `nvcc -dlink` is not linking. It links one arch after another, prints the
 * image as C source, and has the host compiler assemble that. Here each image is linked for each
 * arch as a cached job of its own, side by side, and the cubins go straight into one object:
 *
 *     image 1, nvlink for sm_80  ->  fatbinary, if it is to be compressed  \
 *     image 1, nvlink for sm_90  ->  fatbinary, if it is to be compressed   >  write the object
 *     image 2, nvlink for sm_80  ->  ...                                   /
 *
 * A toolkit that the tests have not met must first pass cuda/trial.c, or nvcc makes the image.
 */
#include "cuda/device_link.h"
#include "binary/processor.h"

#include "base/cleanup.h"
#include "base/diag.h"
#include "base/hash.h"
#include "cuda/apart.h"
#include "cuda/arch.h"
#include "cuda/cuda.h"
#include "cuda/module.h"
#include "cuda/nvcc_link.h"
#include "cuda/nvlink.h"
#include "cuda/own_packing.h"
#include "cuda/registration.h"
#include "cuda/trial.h"
#include "cuda/two_runtimes.h"
#include "cuda/unit_options.h"
#include "job/cache.h"
#include "select/partition.h"
#include "state/settings.h"

struct plan {
	const struct link *link;
	const struct unit *unit;
	const char *object;
	struct unit_options options;
	const char *objection; /* why nvcc has to link, or NULL */
	VEC(struct image_plan *) images;
	bool fails_apart_too; /* for struct device_link */
};

struct image_plan {
	const struct group *group;
	const char *title; /* for its jobs: "", or "of image 3 " */
	struct nvlink_inputs inputs;
	struct map other_inputs; /* by arch, where cuda/apart.h has compiled the IR */
	VEC(const struct part *) parts;
};

/* What all images have in common for one arch. */
struct arch_plan {
	const struct plan *plan;
	const char *name; /* NULL for nvcc, which does them all */
	const struct toolkit *toolkit;
	bool is_lto;
};

/* One image for one arch. */
struct part {
	const struct arch_plan *arch;
	const struct job *link, *pack;
};

/* Code that is in no module could refer to anything, and a file could be written only once. */
static struct groups groups_to_link(const struct plan *plan)
{
	const struct toolkit *toolkit = plan->options.plain;

	if (plan->unit->groups.len < 2)
		return partition_whole(plan->unit);
	if (!plan->objection && !nvlink_uses_other_files(plan->link, toolkit))
		return plan->unit->groups;
	explain("the device link is not divided after all, as %s",
	        plan->objection ? "nvcc does it" : "nvlink is given other files than the modules");
	return partition_whole(plan->unit);
}

static bool plan_image(struct plan *plan, const struct apart *apart, const struct pruning *pruning,
                       size_t index)
{
	struct image_plan *image = NEW(struct image_plan);

	image->group = apart->groups.items[index];
	image->title = apart->groups.len > 1 ? str_format("of image %zu ", index + 1) : "";
	vec_push(&plan->images, image);
	vec_each (arch, &plan->unit->archs) {
		const struct groups *compiled = map_get(&apart->compiled, arch);

		if (!compiled)
			continue;

		struct nvlink_inputs *inputs = NEW(struct nvlink_inputs);

		map_add(&image->other_inputs, arch, inputs);
		if (!nvlink_inputs_plan(plan->link, plan->unit, compiled->items[index], pruning,
		                        false, inputs))
			return false;
	}
	return nvlink_inputs_plan(plan->link, plan->unit, image->group, pruning, plan->objection,
	                          &image->inputs);
}

static bool refuse_sharing(const struct plan *plan, const char *why)
{
	return fail(
		"%s: its device code cannot be shared with CUDA %s, as %s; link that code from an "
		"archive, or use a newer rdcwrap",
		plan->unit->sharing.libraries.items[0]->name, plan->options.plain->version, why);
}

static bool plan_inputs(struct plan *plan, struct jobs *jobs)
{
	struct apart apart = { .groups = groups_to_link(plan) };
	struct pruning pruning = pruning_choose(plan->link, plan->unit);

	if (!apart_plan(plan->link, plan->unit, &plan->options, jobs, &apart)) {
		plan->fails_apart_too = apart.fails_apart_too;
		return false;
	}
	if (apart.compiled.entries && plan->objection)
		return refuse_sharing(plan, "nvcc would merge its LTO IR with another file's");
	for (size_t i = 0; i < apart.groups.len; i++)
		if (!plan_image(plan, &apart, &pruning, i))
			return false;
	return true;
}

static struct arch_plan *arch_plan_new(const struct plan *plan, const char *name)
{
	struct arch_plan arch = { .plan = plan,
		                  .name = name,
		                  .is_lto = !name || args_has(&plan->options.lto_archs, name) };

	arch.toolkit = arch.is_lto ? plan->options.lto : plan->options.plain;
	return arena_copy(&arch, sizeof(arch));
}

static bool link_job(const struct image_plan *image, const struct arch_plan *arch, struct job *out)
{
	const struct nvlink_inputs *other = map_get(&image->other_inputs, arch->name);
	bool has_ir = other ? nvlink_may_do_other_lto(other->link, arch->toolkit) : arch->is_lto;

	if (!nvlink_job(other ? other : &image->inputs, arch->toolkit, arch->name, has_ir, out))
		return false;
	out->title = str_format("device link %sfor %s", image->title, arch->name);
	return true;
}

/*
 * We warn about missing archs ourselves, and only where a kernel is lost. The others are about
 * inputs and options that cuda/ir_compile.h makes.
 */
static bool is_noise(const char *line)
{
	return strstr(line, "warning : SM Arch (") || strstr(line, NVLINK_PARTIAL_LTO) ||
	       strstr(line, "'device-function-maxrregcount' is a BETA feature");
}

/* Each message names its arch where there are several, as under nvcc. */
static const char *reword(const struct job *job, const char *text)
{
	const struct arch_plan *arch = ((const struct part *)job->data)->arch;
	const char *target = arch->name && arch->plan->unit->archs.len > 1
	                             ? str_format(" (target: %s)", arch->name)
	                             : "";
	struct args lines = str_split(text, "\n");
	struct buf kept = { 0 };

	vec_each (line, &lines)
		if (job->status || !is_noise(line))
			buf_format(&kept, "%s%s\n", line, str_after(line, "nvlink ") ? target : "");
	if (job->status && (strstr(text, "newer than toolkit") || strstr(text, "ABI version")))
		buf_format(&kept,
		           "rdcwrap: error: that object is from a newer toolkit than CUDA %s; name "
		           "its "
		           "toolkit with " SETTINGS_FLAG "nvcc=PATH, or recompile it\n",
		           arch->toolkit->version);
	return buf_text(&kept);
}

static bool is_uncompressed(const struct toolkit *toolkit)
{
	return args_has(&toolkit->fatbinary_options, "-compress=false") ||
	       args_has(&toolkit->fatbinary_options, "--compress-mode=none");
}

/* Compression is the toolkit's to do, as are options and entry headers that we do not know. */
static bool needs_fatbinary(const struct toolkit *toolkit, uint64_t cubin_size)
{
	if (!toolkit->is_tested)
		return true;
	vec_each (option, &toolkit->fatbinary_options)
		if (!str_among(option, "-compress=false --compress-mode=none") &&
		    !(is_uncompressed(toolkit) && str_equal(option, "-g")))
			return true;
	return !is_uncompressed(toolkit) && cubin_size > NVLINK_COMPRESSED_PAST;
}

/* Small images would never reach the size at which the toolkit compresses, so they all are. */
static bool is_divided(const struct arch_plan *arch)
{
	return arch->plan->images.len > 1;
}

static bool wants_packing(const struct job *job)
{
	const struct part *part = job->data;

	return is_divided(part->arch) ||
	       needs_fatbinary(part->arch->toolkit, part->link->results[0].size);
}

static struct job pack_job(const struct image_plan *image, const struct part *part)
{
	const struct arch_plan *arch = part->arch;
	const struct toolkit *toolkit = arch->toolkit;
	const char *folder = image->inputs.folder;
	struct staged_file *cubin = staged_file_new(folder, 0, str_format(".%s.cubin", arch->name),
	                                            str_format("the image for %s", arch->name));
	struct job job = {
		.title = str_format("pack %s%s%s", image->title, arch->name,
		                    is_divided(arch) || needs_fatbinary(toolkit, 0)
		                            ? ""
		                            : ", if it is over 10 MB"),
		.data = part,
		.wanted = wants_packing,
		.memory =
			is_divided(arch) ? part->link->memory : 0, /* so that it follows its link */
		.folder = folder,
		.cacheable = true,
	};

	cubin->maker = part->link;
	vec_push(&job.needs, part->link);
	vec_push(&job.inputs, (struct job_input){ .file = cubin });
	args_add(&job.outputs, str_format("%s/%s.fatbin", folder, arch->name));
	if (is_divided(arch) && own_packing_suits(toolkit)) {
		job.command = own_packing_command(&job, arch->name);
		return job;
	}
	args_add(&job.command.argv, toolkit->fatbinary, "-64", "-link");
	args_append(&job.command.argv, &toolkit->fatbinary_options);
	if (is_divided(arch) && !is_uncompressed(toolkit) &&
	    !args_has(&toolkit->fatbinary_options, "-compress-all"))
		args_add(&job.command.argv, "-compress-all");
	args_add(&job.command.argv,
	         str_format("--image3=kind=elf,sm=%s,file=%s", arch->name + strlen("sm_"),
	                    cubin->path),
	         str_format("--create=%s", job.outputs.items[0]));
	return job;
}

static bool plan_arch(const struct plan *plan, const char *name, struct jobs *jobs,
                      struct job *writer)
{
	struct arch_plan *arch = arch_plan_new(plan, name);

	vec_each (image, &plan->images) {
		struct part *part = NEW(struct part);
		struct job job;

		if (!link_job(image, arch, &job))
			return false;
		job.data = part;
		job.reword = reword;
		*part = (struct part){ .arch = arch, .link = jobs_add(jobs, job) };
		if (!cuda_arch_is_virtual(name) && needs_fatbinary(arch->toolkit, UINT64_MAX))
			part->pack = jobs_add(jobs, pack_job(image, part));
		vec_push(&writer->needs, part->pack ? part->pack : part->link);
		vec_push(&image->parts, part);
	}
	return true;
}

static const char *add_entries(const struct part *part, struct pieces *entries)
{
	const struct arch_plan *arch = part->arch;
	struct fatbin packed = { 0 };

	if (cuda_arch_is_virtual(arch->name))
		return NULL;
	if (!part->pack || part->pack->state == JOB_SKIPPED)
		return fatbin_add_cubin(entries, part->link->results[0], arch->name,
		                        args_has(&arch->toolkit->fatbinary_options, "-g"));

	const char *fault = fatbin_parse(part->pack->results[0], &packed);

	vec_each (entry, &packed.entries)
		pieces_add(entries, entry.bytes);
	return fault;
}

static bool write_registration(const struct plan *plan, const struct new_images *images)
{
	struct earlier_link facts = {
		.maker = MAKER_RDCWRAP,
		.archs = plan->unit->archs,
		.image_count = images->len,
		.options = plan->options.recorded,
		.has_foreign_code = nvlink_has_foreign_code(plan->link, plan->options.plain),
	};
	struct pieces object = registration_object(plan->link, plan->unit, &facts, images);

	return file_write(plan->object, &object);
}

static bool write_object(const struct job *job)
{
	const struct plan *plan = job->data;
	struct new_images images = { 0 };

	vec_each (image, &plan->images) {
		struct new_image made = { .modules = image->group->modules.list };
		struct pieces entries = { 0 };

		vec_each (part, &image->parts) {
			const char *fault = add_entries(part, &entries);

			if (fault)
				return fail("%s: its result for %s is damaged: %s",
				            part->arch->toolkit->nvlink, part->arch->name, fault);
			nvlink_extra_ids(part->link, &made.extra_ids);
		}
		made.fatbin = fatbin_build(&entries);
		vec_push(&images, made);
	}
	return write_registration(plan, &images);
}

/* Where nvcc's object must stay whole, it has the toolkit's stub, which cannot take code over. */
static bool write_from_nvcc(const struct job *job)
{
	const struct plan *plan = job->data;
	const struct toolkit *toolkit = plan->options.plain;
	struct span theirs = job->needs.items[0]->results[0];
	struct new_image image = { .modules = plan->images.items[0]->group->modules.list };
	const char *why = toolkit->has_usual_stub ? nvcc_link_image(plan->link, theirs, &image)
	                                          : UNUSUAL_STUB;
	struct pieces object = pieces_of(theirs);

	if (!why)
		return write_registration(plan, &(struct new_images){ .items = &image, .len = 1 });
	if (plan->unit->sharing.libraries.len)
		return refuse_sharing(plan, why);
	explain("nvcc's device link stays as it is, as %s", why);
	return file_write(plan->object, &object);
}

static bool plan_jobs(const struct plan *plan, struct jobs *jobs)
{
	struct job writer = {
		.title = str_format("write the image and its registration to %s", plan->object),
		.action = plan->objection ? write_from_nvcc : write_object,
		.data = plan,
	};

	if (plan->objection) {
		struct part all = { .arch = arch_plan_new(plan, NULL) };
		struct job job = nvcc_link_job(&plan->images.items[0]->inputs, all.arch->toolkit,
		                               &plan->unit->archs);

		explain("with CUDA %s nvcc does the device link, as %s", all.arch->toolkit->version,
		        plan->objection);
		job.data = arena_copy(&all, sizeof(all));
		job.reword = reword;
		vec_push(&writer.needs, jobs_add(jobs, job));
	} else {
		vec_each (arch, &plan->unit->archs)
			if (!plan_arch(plan, arch, jobs, &writer))
				return false;
	}
	return jobs_add(jobs, writer);
}

static bool plan_for_trial(const struct link *link, const struct unit *unit,
                           const struct toolkit *toolkit, const char *object, struct jobs *jobs)
{
	struct plan *plan = NEW(struct plan);

	*plan = (struct plan){
		.link = link, .unit = unit, .object = object, .options.plain = toolkit
	};
	return plan_inputs(plan, jobs) && plan_jobs(plan, jobs);
}

static bool begin(struct plan *plan, struct jobs *jobs)
{
	if (!unit_options_choose(plan->link, plan->unit, &plan->options))
		return false;
	plan->objection =
		trial_objection(plan->link, plan->unit, plan->options.lto, plan_for_trial);
	return plan_inputs(plan, jobs);
}

/* Here a failure is an answer too, so this keeps its own entry in the cache. */
bool cuda_find_missing(const struct link *link, const struct unit *unit, struct args *out)
{
	struct plan plan = { .link = link, .unit = unit };
	struct args last = { 0 };
	struct cache_entry entry;
	struct job job;
	const char *said;

	args_add(&last, unit->archs.items[unit->archs.len - 1]);
	if (!begin(&plan, &(struct jobs){ 0 }))
		return false;
	if (plan.objection)
		job = nvcc_link_job(&plan.images.items[0]->inputs, plan.options.lto, &last);
	else if (!link_job(plan.images.items[0], arch_plan_new(&plan, last.items[0]), &job))
		return false;
	explain("what LTO code needs cannot be read, so a trial run of nvlink asks");
	args_add(&job.command.argv, "-Xptxas", "-O0");

	const char *key = job_key(&job);

	if (key && cache_get(key = hash_of(span_of_str(key)), &entry)) {
		said = cache_text(&entry, 0);
	} else if (!job_stage_inputs(&job)) {
		return false;
	} else if ((!proc_capture(&job.command, &said) || nvlink_undefined(said).len) && key) {
		cache_put(key, &(struct cache_entry){ .fields = { span_of_str(said) } });
	}
	*out = nvlink_undefined(said);
	return true;
}

static bool write_placeholder(const struct job *job)
{
	const struct plan *plan = job->data;
	struct pieces object =
		registration_placeholder(plan->link, plan->unit, &plan->options.recorded);

	return file_write(plan->object, &object);
}

/* The toolkit's stub waits for a .fatbin or .cubin to register, which none can. Ours does not. */
static bool write_reused(const struct job *job)
{
	const struct plan *plan = job->data;
	const struct earlier_link *earlier = plan->unit->reused;
	struct pieces object = pieces_of(earlier->object->bytes);

	if (earlier->maker == MAKER_NATIVE && earlier->has_foreign_code && earlier->images.len &&
	    processor_has_runtime(plan->link->inputs.machine)) {
		struct earlier_link facts = { .archs = plan->unit->archs,
			                      .has_foreign_code = true };
		struct new_image image = { .fatbin = pieces_of(earlier->images.items[0].bytes),
			                   .modules = plan->unit->modules.list };

		vec_each (symbol, &object_symbols(earlier->object)->list)
			if (symbol.defined && cuda_is_runtime_id(symbol.name))
				args_add(&image.extra_ids, symbol.name + strlen(CUDA_ENTRY));
		object = registration_object(plan->link, plan->unit, &facts,
		                             &(struct new_images){ .items = &image, .len = 1 });
	}
	return file_write(plan->object, &object);
}

bool cuda_plan_device_link(const struct link *link, struct device_link *out, struct jobs *jobs)
{
	const struct unit *unit = out->unit;
	bool is_output = link->policy.goal == GOAL_DEVICE_LINK;
	struct plan *plan = NEW(struct plan);
	struct job writer = { .data = plan };

	out->path = is_output ? link->output : temp_path("device-link.o");
	*plan = (struct plan){ .link = link, .unit = unit, .object = out->path };
	if (!out->path)
		return false;
	if (unit->reused) {
		writer.title = str_format("reuse %s", unit->reused->object->name);
		writer.action = write_reused;
	} else if (unit->deferred || !unit->modules.list.len) {
		writer.title = unit->deferred
		                       ? "leave the device link to a later one"
		                       : "write an empty object, as there is nothing to link";
		writer.action = write_placeholder;
		if (is_output && unit->deferred && !unit_options_choose(link, unit, &plan->options))
			return false;
	} else if ((is_output && !two_runtimes_check_step(link, unit)) || !begin(plan, jobs)) {
		out->fails_apart_too = plan->fails_apart_too;
		return false;
	}
	out->compiler = plan->options.plain ? plan->options.plain->nvcc : NULL;
	return writer.action ? jobs_add(jobs, writer) != NULL : plan_jobs(plan, jobs);
}
