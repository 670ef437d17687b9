/*
 * With -emit-ptx, nvlink stops after LTO's first half. Before CUDA 13 it takes the IR for a whole
 * program even under -r, and drops or hides what no kernel uses. It does not if some input has no
 * IR, so each job here is also given an empty module.
 */
#include "cuda/ir.h"

#include "base/diag.h"
#include "binary/fatbin.h"
#include "cuda/arch.h"
#include "cuda/module.h"
#include "cuda/nvlink.h"
#include "job/runner.h"

#define FIRST_WITH_NVVM_OPTIONS 124
#define FIRST_WITH_FAST_COMPILE 128

#define EMPTY_PTX ".version 4.0\n.target sm_50\n.address_size 64\n"

#define LINE_INFO "-generate-line-info"
#define MOST_REGISTERS "-maxreg"

struct translation {
	const struct link *link;
	const struct module *first;
	const char *arch;
	const char *ptxas_options;
};

static const struct link *open_link;

const char *ir_options(const struct code *ir)
{
	return str_replace(fatbin_entry_options(ir->detail), LINE_INFO " ", "");
}

/* Two of the IR's options are not for the PTX, but for making machine code of that. */
static const char *ptxas_options(const struct modules *modules, const char *arch)
{
	const char *line_info = "", *registers = "";

	vec_each (module, modules) {
		struct args words =
			str_split(fatbin_entry_options(cuda_ir_for(module, arch)->detail), " ");

		if (args_has(&words, LINE_INFO))
			line_info = " -" LINE_INFO;
		for (size_t i = 1; i < words.len; i++)
			if (str_equal(words.items[i - 1], MOST_REGISTERS))
				registers = str_format(" -maxrregcount=%s", words.items[i]);
	}
	return str_format("--compile-only%s%s", registers, line_info);
}

static const struct module *module_of(const struct translation *translation, struct span ptx)
{
	struct module *module = arena_copy(translation->first, sizeof(*module));
	struct pieces entries = { 0 };

	fatbin_add_ptx(&entries, ptx, translation->arch, translation->ptxas_options);
	cuda_set_entries(module, &entries);
	module->index = translation->link->loader->module_count++;
	return module;
}

/* Each file's own link has shown its warnings. */
static const char *reword(const struct job *job, const char *text)
{
	struct args lines = str_split(job->status ? text : "", "\n");
	struct buf kept = { 0 };

	vec_each (line, &lines)
		if (!strstr(line, NVLINK_PARTIAL_LTO))
			buf_format(&kept, "%s\n", line);
	return buf_text(&kept);
}

bool ir_compile_job(const struct link *link, const struct toolkit *toolkit,
                    const struct modules *modules, const char *arch, struct job *out)
{
	struct translation translation = { .link = link,
		                           .first = modules->items[0],
		                           .arch = arch,
		                           .ptxas_options = ptxas_options(modules, arch) };
	struct nvlink_inputs inputs = { .link = link, .keeps_all = true, .lacks_lists = true };

	vec_each (module, modules)
		vec_push(&inputs.modules, module);
	vec_push(&inputs.modules, module_of(&translation, span_of_str(EMPTY_PTX)));
	if (!nvlink_inputs_stage(&inputs, false) || !nvlink_ptx_job(&inputs, toolkit, arch, out))
		return false;
	out->title = str_format("LTO of %s for %s", translation.first->object->name, arch);
	out->data = arena_copy(&translation, sizeof(translation));
	out->reword = reword;
	return true;
}

const struct module *ir_compiled(const struct job *job)
{
	return job->state == JOB_DONE && !job->status ? module_of(job->data, job->results[0])
	                                              : NULL;
}

/* ---- Reading IR ---- */

void ir_open(const struct link *link)
{
	open_link = link;
}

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

/* A pass that asks for one module's IR mostly goes on to its neighbours, so they run beside it. */
static void translate(const struct module *asked, const struct code *ir)
{
	if (!compares_files(open_link)) {
		open_link = NULL;
		return;
	}

	struct batch batch = { .toolkit = reading_toolkit(open_link) };
	bool stands_alone = cuda_ir_stands_alone(asked, ir);

	add_to_batch(&batch, asked, (struct code *)ir);
	vec_each (module, &open_link->modules)
		for (size_t i = 0; are_neighbours(asked, module) && i < module->codes.len; i++) {
			struct code *code = module->codes.items[i];

			if (code->kind == CODE_LTO && module->backend == asked->backend &&
			    code->detail && !code->is_translated && !module->is_runtime &&
			    str_equal(code->arch, ir->arch) &&
			    cuda_ir_stands_alone(module, code) == stands_alone)
				add_to_batch(&batch, module, code);
		}
	jobs_run(&batch.jobs);
	vec_each (code, &batch.codes) {
		const struct module *result = ir_compiled(batch.jobs.list.items[code_at]);

		code->as_ptx = result ? result->codes.items[0] : NULL;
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
