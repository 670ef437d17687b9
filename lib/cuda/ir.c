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
#include "cuda/registers.h"
#include "job/machine.h"
#include "job/runner.h"

#include <stdlib.h>

#define FIRST_WITH_NVVM_OPTIONS 124
#define FIRST_WITH_FAST_COMPILE 128

#define EMPTY_PTX ".version 4.0\n.target sm_50\n.address_size 64\n"

#define LINE_INFO "-generate-line-info"
#define MOST_REGISTERS "-maxreg"

struct translation {
	const struct link *link;
	const struct module *first;
	const char *arch;

	/* Two of the IR's options are not for the PTX, but for making machine code of that. */
	bool has_line_info;
	unsigned most_registers;
};

static const struct link *open_link;

const char *ir_options(const struct code *ir)
{
	return str_replace(fatbin_entry_options(ir->detail), LINE_INFO " ", "");
}

static void note_registers(struct translation *translation, const char *number)
{
	unsigned long most = number ? strtoul(number, NULL, 10) : 0;

	if (most && most < translation->most_registers)
		translation->most_registers = (unsigned)most;
}

static void note_options(struct translation *translation, const struct code *ir)
{
	struct args words = str_split(fatbin_entry_options(ir->detail), " ");

	translation->has_line_info |= args_has(&words, LINE_INFO);
	for (size_t i = 1; i < words.len; i++)
		if (str_equal(words.items[i - 1], MOST_REGISTERS))
			note_registers(translation, words.items[i]);
}

static const struct module *module_of(const struct translation *translation, struct span ptx,
                                      unsigned function_registers)
{
	struct module *module = arena_copy(translation->first, sizeof(*module));
	struct pieces entries = { 0 };
	struct buf options = { 0 };

	buf_str(&options,
	        translation->has_line_info ? "--compile-only -" LINE_INFO : "--compile-only");
	if (translation->most_registers < CUDA_MOST_REGISTERS)
		buf_format(&options, " -maxrregcount=%u", translation->most_registers);
	if (function_registers < translation->most_registers)
		buf_format(&options, " --device-function-maxrregcount=%u", function_registers);
	fatbin_add_ptx(&entries, ptx, translation->arch, buf_text(&options));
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
		                           .most_registers = CUDA_MOST_REGISTERS };
	struct nvlink_inputs inputs = { .link = link, .keeps_all = true, .lacks_lists = true };

	vec_each (module, modules) {
		vec_push(&inputs.modules, module);
		note_options(&translation, cuda_ir_for(module, arch));
	}
	vec_each (option, &toolkit->nvlink_options)
		note_registers(&translation, str_after(option, "-maxrregcount="));
	vec_push(&inputs.modules,
	         module_of(&translation, span_of_str(EMPTY_PTX), CUDA_MOST_REGISTERS));
	if (!nvlink_inputs_stage(&inputs, false) || !nvlink_ptx_job(&inputs, toolkit, arch, out))
		return false;
	out->title = str_format("LTO of %s for %s", translation.first->object->name, arch);
	out->data = arena_copy(&translation, sizeof(translation));
	out->reword = reword;
	return true;
}

unsigned ir_registers_of_callers(const struct job *job)
{
	return registers_of_callers(job->results[0],
	                            ((const struct translation *)job->data)->most_registers);
}

const struct module *ir_compiled(const struct job *job, unsigned function_registers)
{
	return module_of(job->data, job->results[0], function_registers);
}

/* ---- Reading IR ---- */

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
