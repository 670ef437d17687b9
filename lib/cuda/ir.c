#include "cuda/ir.h"

#include "cuda/arch.h"
#include "cuda/ir_compile.h"
#include "cuda/module.h"
#include "cuda/nvlink.h"
#include "cuda/registers.h"
#include "job/machine.h"
#include "job/runner.h"

#define FIRST_WITH_NVVM_OPTIONS 124
#define FIRST_WITH_FAST_COMPILE 128

static const struct link *open_link;

/* In any other link, all of the code is one program's, and what nvlink does with it is right. */
static bool compares_files(const struct link *link)
{
	vec_each (module, &link->modules)
		if (object_is_shared(module->object) && !module->is_runtime)
			return true;
	vec_each (object, &link->inputs.objects)
		if (object->images.len && object->member && object_has_symbol(object, SEALED, true))
			return true;
	return link->inputs.shared || link->policy.goal == GOAL_SEAL;
}

void ir_open(const struct link *link)
{
	vec_each (module, &link->modules)
		vec_each (code, &module->codes)
			if (code->kind == CODE_LTO && !module->is_runtime) {
				open_link = compares_files(link) ? link : NULL;
				return;
			}
}

bool ir_shows_every_function(const struct toolkit *toolkit)
{
	return toolkit_version(toolkit) >= FIRST_WITH_FAST_COMPILE;
}

/* The line's options are left out, so that every link gets the same PTX, and from the cache. */
static const struct toolkit *reading_toolkit(const struct link *link)
{
	const struct toolkit *own = toolkit_if_any(link);

	if (!own || !own->nvlink || !nvlink_nvvm_library(own))
		return NULL;

	struct toolkit *toolkit = arena_copy(own, sizeof(*own));

	toolkit->nvlink_options = (struct args){ 0 };
	vec_each (option, &own->nvlink_options)
		if (str_after(option, "-cpu-arch="))
			args_add(&toolkit->nvlink_options, option);
	if (ir_shows_every_function(own))
		args_add(&toolkit->nvlink_options, "-Ofc=max");
	else if (toolkit_version(own) >= FIRST_WITH_NVVM_OPTIONS)
		args_add(&toolkit->nvlink_options, "-Xnvvm=-opt=0");
	return toolkit;
}

/* IR that nvlink rejects stays unread. If the link needs it, the device link will say why. */
static bool do_without(const struct job *job)
{
	(void)job;
	return true;
}

struct batch {
	const struct toolkit *toolkit;
	struct jobs jobs;
	VEC(struct code *) codes; /* one for each job */
};

static void add_to_batch(struct batch *batch, const struct module *module, struct code *ir)
{
	struct module *alone = arena_copy(module, sizeof(*module));
	struct modules list = { 0 };
	struct pieces entries = pieces_of(ir->bytes);
	struct job job;

	ir->is_translated = true;
	cuda_set_entries(alone, &entries);
	vec_push(&list, alone);
	if (!batch->toolkit || !ir_compile_job(open_link, batch->toolkit, &list, ir->arch, &job))
		return;
	job.title =
		str_format("reading of the LTO IR of %s for %s", module->object->name, ir->arch);
	job.fallback = arena_copy(&(struct job){ .title = "do without it", .action = do_without },
	                          sizeof(job));
	jobs_add(&batch->jobs, job);
	vec_push(&batch->codes, ir);
}

static bool are_neighbours(const struct module *one, const struct module *other)
{
	const struct file *file = one->object->file;

	return file == other->object->file ||
	       (file->kind == FILE_OBJECT && other->object->file->kind == FILE_OBJECT);
}

/*
 * A pass that asks for one module's IR mostly goes on to its neighbours, so they run beside it. It
 * may need little of an archive, so that gives only the next few, one for each core.
 */
static void translate(const struct module *asked, const struct code *ir)
{
	struct batch batch = { .toolkit = reading_toolkit(open_link) };
	size_t most = asked->object->member ? machine_cores() : SIZE_MAX;
	bool stands_alone = cuda_ir_stands_alone(asked, ir);

	add_to_batch(&batch, asked, (struct code *)ir);
	vec_each (module, &open_link->modules) {
		if (batch.codes.len >= most ||
		    (asked->object->member && module->index < asked->index) ||
		    module->backend != asked->backend || module->is_runtime ||
		    !are_neighbours(asked, module))
			continue;
		vec_each (code, &module->codes)
			if (code->kind == CODE_LTO && code->detail && !code->is_translated &&
			    str_equal(code->arch, ir->arch) &&
			    cuda_ir_stands_alone(module, code) == stands_alone)
				add_to_batch(&batch, module, code);
	}
	jobs_run(&batch.jobs);
	vec_each (code, &batch.codes) {
		const struct job *job = batch.jobs.list.items[code_at];

		if (job->state == JOB_DONE && !job->status)
			code->as_ptx = ir_compiled(job, CUDA_MOST_REGISTERS)->codes.items[0];
	}
}

/* A vendor's IR is large, and the same wherever it is installed. */
const struct code *ir_as_ptx(const struct module *module, const struct code *ir)
{
	if (!ir->is_translated && open_link && ir->detail && !module->is_runtime &&
	    !module->object->file->vendor)
		translate(module, ir);
	return ir->as_ptx;
}
