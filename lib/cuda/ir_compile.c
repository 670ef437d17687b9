/*
 * With -emit-ptx, nvlink stops after LTO's first half. Before CUDA 13 it takes the IR for a whole
 * program even under -r, and drops or hides what no kernel uses. It does not if some input has no
 * IR, so each job here is also given an empty module.
 */
#include "cuda/ir_compile.h"

#include "binary/fatbin.h"
#include "cuda/arch.h"
#include "cuda/module.h"
#include "cuda/nvlink.h"
#include "cuda/registers.h"

#include <stdlib.h>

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
