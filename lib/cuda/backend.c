#include "base/path.h"
#include "cuda/arch.h"
#include "cuda/builtins.h"
#include "cuda/common_variables.h"
#include "cuda/compile.h"
#include "cuda/cuda.h"
#include "cuda/cut_out.h"
#include "cuda/device_link.h"
#include "cuda/digest.h"
#include "cuda/dividing.h"
#include "cuda/earlier_image.h"
#include "cuda/host_errors.h"
#include "cuda/ir.h"
#include "cuda/module.h"
#include "cuda/nvlink.h"
#include "cuda/nvlink_errors.h"
#include "cuda/runtime.h"
#include "cuda/scan.h"
#include "cuda/symbols.h"
#include "cuda/verify.h"

static struct args run_command(const struct line *line, const char *output)
{
	struct args command = { 0 };

	args_add(&command, path_absolute(output));
	vec_each (item, &line->items) {
		struct args words = arg_is(&item->arg, NVCC_run_args) ? arg_list(&item->arg)
		                                                      : (struct args){ 0 };

		args_append(&command, &words);
	}
	return command;
}

static void set_policy(const struct backend *self, const struct invocation *invocation,
                       struct policy *policy)
{
	const struct line *line = &invocation->line;
	const struct arg *dir = line_last(line, NVCC_output_directory);
	bool only_device = line->phase == PHASE_DEVICE_LINK;

	if (only_device)
		policy->goal = GOAL_DEVICE_LINK;

	/* A host driver cannot compile these for its -r, so we do, and then hand it the objects. */
	if (line->phase == PHASE_PARTIAL_LINK && line->syntax == SYNTAX_HOST &&
	    line_has_language(line, LANGUAGE_CUDA))
		policy->goal = GOAL_HOST_LINK;
	policy->declined |= !only_device && line_has_language(line, LANGUAGE_DEVICE_FILE);
	if (!line->output)
		policy->output =
			path_join(dir ? dir->value : "", only_device ? "a_dlink.o" : "a.out");
	policy->wants_no_device_link |= line_last(line, NVCC_no_device_link) != NULL;
	policy->echoes = line_last(line, NVCC_verbose);
	if (line_last(line, NVCC_run) && !only_device)
		policy->run = run_command(line, policy->output);
	if (line->syntax != SYNTAX_NVCC && !only_device)
		return;
	policy->gpu_driver = self;
	policy->compiles_first = true;
	if (only_device || !policy->wants_no_device_link)
		policy->keeps_members = "as nvcc would";
}

static bool host_words(const struct invocation *invocation, const struct map *compiled,
                       const char **driver, struct args *out)
{
	if (!cuda_host_words(invocation, compiled, driver, out))
		return false;

	/* For the C++ runtime that the driver adds: a C program is not to gain it. */
	if (invocation->family == FAMILY_ANY && !line_has_nvcc_option(&invocation->line))
		args_add(out, "-Wl,--as-needed");
	return true;
}

static bool links_alike(const struct link *link)
{
	const struct line *line = &link->invocation->line;

	if (!line_suits_nvcc(line))
		return false;
	return link->inputs.missing_files.len ||
	       (!line->had_response_files && !link_has_modules(link) &&
	        !inputs_option(&link->inputs, LD_whole_archive, LD_start_lib) &&
	        (link->invocation->family == FAMILY_NVCC || line_has_nvcc_option(line) ||
	         link_has_device_code(link)));
}

const struct backend cuda_backend = {
	.name = CUDA_BACKEND_NAME,
	.sections = CUDA_IMAGE_SECTION " " CUDA_MODULE_SECTION,
	.generated_constructors = "__cudaRegisterAll __cuda_module_ctor",
	.generated_sections = "__nv_",
	.scan = cuda_scan,
	.fit = cuda_fit,
	.plan_device_link = cuda_plan_device_link,
	.add_runtime = cuda_add_runtime,
	.compiles = cuda_compiles,
	.compile_command = cuda_compile_command,
	.set_policy = set_policy,
	.host_words = host_words,
	.links_alike = links_alike,
	.library_dirs = cuda_library_dirs,
	.open_link = ir_open,
	.read_symbols = cuda_read_symbols,
	.is_builtin = cuda_is_builtin,
	.hash = cuda_hash,
	.asked_archs = cuda_asked_archs,
	.prune_archs = cuda_prune_archs,
	.find_missing = cuda_find_missing,
	.links_across_libraries = true,
	.entry_prefix = CUDA_ENTRY,
	.find_common_variables = common_variables_find,
	.code_digest = cuda_code_digest,
	.source_in_id = cuda_source_in_id,
	.link_time = cuda_link_time,
	.dividing_compresses = cuda_dividing_compresses,
	.archs_to_run = cuda_archs_to_run,
	.is_system_call = cuda_is_system_call,
	.looks_up_by_image = cuda_looks_up_by_image,
	.most_constant_bytes = 65536,
	.default_archs = "sm_52 sm_75",
	.can_redo = cuda_can_redo,
	.has_changed = cuda_has_changed,
	.cut_out_links = cuda_cut_out_links,
	.shrinking = &cuda_shrinking,
	.fat_format = &cuda_fat_format,
	.sealing = &cuda_sealing,
	.examining = &cuda_examining,
	.undefined_in = nvlink_undefined,
	.diagnose_device_link = cuda_diagnose_device_link,
	.diagnose_host_link = cuda_diagnose_host_link,
	.doubts_host_link = cuda_doubts_host_link,
	.verify = cuda_verify,
};
