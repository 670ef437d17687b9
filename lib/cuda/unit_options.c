#include "cuda/unit_options.h"

#include "base/diag.h"
#include "cuda/arch.h"
#include "cuda/earlier_image.h"
#include "cuda/link_options.h"
#include "state/manifest.h"

static bool has_debug_code(const struct modules *modules)
{
	vec_each (module, modules)
		vec_each (code, &module->codes)
			if (code->debug && !module->object->file->vendor)
				return true;
	return false;
}

/* With LTO, code is generated at the link, so the compile's options for that apply again. */
static void add_compile_options(const struct link *link, const struct unit *unit, struct args *more)
{
	const struct object_record *record = NULL;
	struct args words = { 0 };
	struct line compile;

	vec_each (module, &unit->modules.list)
		if (!record && module_at < 8 && !object_is_shared(module->object))
			record = manifest_find(module->object->bytes);
	if (!record)
		return;
	vec_each (word, &record->command)
		if (word[0] != '@' && !str_after(word, "-optf") &&
		    !str_after(word, "--options-file"))
			args_add(&words, word);
	if (!line_parse(&words, SYNTAX_NVCC, &compile))
		return;
	vec_each (item, &compile.items) {
		if (arg_is(&item->arg, NVCC_ptxas_options, NVCC_device_stack_protector) &&
		    item->origin == ORIGIN_LINE &&
		    !line_last(&link->invocation->line, item->arg.spec->id)) {
			explain("%s is repeated from the compile of %s", item->arg.words[0],
			        record->object);
			arg_emit(&item->arg, more);
		}
	}
}

static struct args inherited_options(const struct unit *unit)
{
	struct args all = { 0 };

	vec_each (earlier, &unit->replaces) {
		struct args options = earlier->options.len || earlier->image_count > 1
		                              ? earlier->options
		                              : cuda_image_options(&earlier->codes);

		if (options.len)
			explain("%s hands on its options: %s", earlier->object->name,
			        args_join(&options, ", "));
		vec_each (option, &options)
			args_add_new(&all, option);
	}
	return all;
}

bool unit_options_choose(const struct link *link, const struct unit *unit, struct unit_options *out)
{
	const struct line *line = &link->invocation->line;
	const struct toolkit *own = toolkit_of(link);
	struct args inherited = inherited_options(unit), more = { 0 };
	bool asked_lto = line_last(line, NVCC_dlink_time_opt, NVCC_lto);
	bool inherits_lto = args_has(&inherited, FOR_LTO);

	if (!own)
		return false;
	*out = (struct unit_options){ .recorded = link_options_of(
					      link_options_apply(own, &inherited, unit->mirrors)) };
	if (asked_lto || inherits_lto)
		args_add(&out->recorded, FOR_LTO);
	if (has_debug_code(&unit->modules.list) && !line_last(line, NVCC_device_debug) &&
	    !asked_lto) {
		explain("the device link keeps debug information, as the objects have it");
		args_add(&more, "-G");
		if (!strstr(args_join(&out->recorded, " "), FOR_FATBINARY))
			args_add(&more, "-no-compress");
	}
	vec_each (arch, &unit->archs)
		if (!cuda_arch_is_virtual(arch) &&
		    (cuda_needs_lto(link, &unit->modules.list, arch, inherits_lto) ||
		     (asked_lto && line_has_language(line, LANGUAGE_DEVICE_FILE))))
			args_add(&out->lto_archs, arch);
	out->lto = out->plain = toolkit_with(link, &more);
	if (out->plain && out->lto_archs.len && !asked_lto) {
		explain("the device link uses LTO, as %s",
		        inherits_lto ? "an earlier one did"
		                     : "some objects have IR and no machine code");
		more = (struct args){ 0 };
		args_add(&more, "-dlto");
		add_compile_options(link, unit, &more);
		out->lto = toolkit_with(link, &more);
	}
	if (!out->lto)
		return false;
	out->plain = link_options_apply(out->plain, &inherited, unit->mirrors);
	out->lto = link_options_apply(out->lto, &inherited, unit->mirrors);
	return true;
}

const struct code *unit_options_ir(const struct unit_options *options, const struct module *module,
                                   const char *arch)
{
	return !module->is_runtime && args_has(&options->lto_archs, arch)
	               ? cuda_ir_for(module, arch)
	               : NULL;
}
