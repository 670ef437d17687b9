#include "cuda/arch.h"

#include "base/diag.h"
#include "binary/fatbin.h"
#include "cuda/toolkit.h"
#include "input/link.h"
#include "state/settings.h"

#include <stdlib.h>

static const char *digits_of(const char *arch)
{
	return arch + strcspn(arch, "0123456789");
}

unsigned cuda_arch_number(const char *arch)
{
	return (unsigned)strtoul(digits_of(arch), NULL, 10) % 10000;
}

static char suffix_of(const char *arch)
{
	return digits_of(arch)[strspn(digits_of(arch), "0123456789")];
}

bool cuda_arch_is_virtual(const char *arch)
{
	return str_after(arch, "compute_");
}

const char *cuda_gencode(const char *arch)
{
	return str_format("arch=compute_%s,code=%s", digits_of(arch), arch);
}

unsigned cuda_fit(const struct code *code, const char *arch)
{
	unsigned have = cuda_arch_number(code->arch), want = cuda_arch_number(arch);
	char suffix = suffix_of(code->arch);
	bool same_family = have / 10 == want / 10;

	if (have > want || (suffix == 'a' && have != want) || (suffix == 'f' && !same_family))
		return 0;
	if (code->kind == CODE_MACHINE && (!same_family || cuda_arch_is_virtual(arch)))
		return 0;

	/* PTX goes before LTO IR only because its symbols can be read. */
	unsigned rank = code->kind == CODE_MACHINE ? 3 : code->kind == CODE_PTX ? 2 : 1;

	return rank * 100000 + have * 2 + (suffix == suffix_of(arch));
}

const struct code *cuda_ir_for(const struct module *module, const char *arch)
{
	const struct code *best = NULL;

	vec_each (code, &module->codes)
		if (code->kind == CODE_LTO &&
		    cuda_fit(code, arch) > (best ? cuda_fit(best, arch) : 0))
			best = code;
	return best;
}

bool cuda_ir_stands_alone(const struct module *module, const struct code *ir)
{
	vec_each (code, &module->codes)
		if (code->kind != CODE_LTO && str_equal(code->arch, ir->arch))
			return false;
	return true;
}

bool cuda_needs_lto(const struct link *link, const struct modules *modules, const char *arch,
                    bool inherited)
{
	bool asked = line_last(&link->invocation->line, NVCC_dlink_time_opt, NVCC_lto);
	bool lacks_machine_code = false, agree = true;
	const char *options = NULL;

	vec_each (module, modules) {
		const struct code *ir = cuda_ir_for(module, arch);

		if (!ir)
			continue;

		enum code_kind best = module_pick(module, arch)->kind;

		if (asked || best == CODE_LTO)
			return true;
		if (module->is_runtime || module->object->file->vendor)
			continue;
		lacks_machine_code |= best == CODE_PTX;
		agree &= !options || str_equal(options, fatbin_entry_options(ir->detail));
		options = fatbin_entry_options(ir->detail);
	}
	return agree &&
	       (inherited ? options != NULL : lacks_machine_code && !link->policy.gpu_driver);
}

/* Takes "90", "9.0", "sm_90", "lto_90" and "compute_90". NULL for what is not NVIDIA's. */
static const char *canonical(const char *name)
{
	const char *digits = str_replace(digits_of(name), ".", "");
	const char *prefix = str_copy(name, (size_t)(digits_of(name) - name));
	const char *suffix = digits + strspn(digits, "0123456789");

	if (!*digits || (*prefix && !str_among(prefix, "sm_ sm lto_ compute_")) ||
	    (*suffix && !str_among(suffix, "a f")))
		return NULL;
	return str_format("%s%s", cuda_arch_is_virtual(name) ? prefix : "sm_", digits);
}

bool cuda_asked_archs(const struct link *link, struct args *out)
{
	const struct line *line = &link->invocation->line;

	vec_each (name, &settings.archs) {
		if (canonical(name))
			args_add_new(out, canonical(name));
		else if (!str_after(name, "gfx") && !str_after(name, "amd"))
			return fail("the archs setting names '%s', which is no arch; write sm_90 "
			            "or gfx90a",
			            name);
	}
	if (out->len)
		return true;

	vec_each (item, &line->items)
		if (arg_is(&item->arg, CLANG_offload_arch) && str_after(item->arg.value, "sm_")) {
			struct args names = arg_list(&item->arg);

			vec_each (name, &names)
				if (canonical(name))
					args_add_new(out, canonical(name));
		}
	if (!line_last(line, NVCC_gpu_architecture, NVCC_gpu_code, NVCC_generate_code))
		return true;

	/* nvcc knows what all, native and its shorthands stand for. */
	const struct toolkit *toolkit = toolkit_of(link);

	for (size_t i = 0; toolkit && i < toolkit->archs.len; i++)
		if (canonical(toolkit->archs.items[i]))
			args_add_new(out, canonical(toolkit->archs.items[i]));
	return toolkit;
}

/* With sm_90a in the list, sm_90 is the same link again unless some module tells them apart. */
static bool repeats_specific(const struct modules *modules, const struct args *archs,
                             const char *arch, char suffix)
{
	const char *specific = str_format("%s%c", arch, suffix);

	if (!args_has(archs, specific))
		return false;
	vec_each (module, modules)
		if (module_pick(module, arch) != module_pick(module, specific))
			return false;
	return true;
}

static const char *a_module_with(const struct modules *modules, const char *arch)
{
	vec_each (module, modules)
		vec_each (code, &module->codes)
			if (str_equal(code->arch, arch))
				return module->object->name;
	return "a module";
}

/* Plain code also runs on the later GPUs of its family, and `a` code does not. */
static void note_covered(const struct modules *modules, const struct args *known, const char *arch)
{
	unsigned number = cuda_arch_number(arch);

	explain("%s is covered by %sa", arch, arch);
	vec_each (later, known)
		if (cuda_arch_number(later) > number && cuda_arch_number(later) / 10 == number / 10)
			warn("%s is dropped, and with it %s: %s has code only for %sa; compile it "
			     "for %s too",
			     arch, later, a_module_with(modules, str_format("%sa", arch)), arch,
			     arch);
}

bool cuda_prune_archs(const struct link *link, const struct modules *modules, struct args *archs)
{
	const struct toolkit *toolkit = toolkit_of(link);
	struct args kept = { 0 };

	if (!toolkit)
		return false;

	struct args known = toolkit_known_archs(toolkit);

	vec_each (arch, archs) {
		if (known.len && !args_has(&known, str_format("sm_%u", cuda_arch_number(arch))))
			warn("%s is dropped: %s has code for it, but CUDA %s cannot link that "
			     "arch; to keep it, name the toolkit that compiled it "
			     "with " SETTINGS_FLAG "nvcc=PATH",
			     arch, a_module_with(modules, arch), toolkit->version);
		else if (repeats_specific(modules, archs, arch, 'f'))
			explain("%s is covered by %sf", arch, arch);
		else if (repeats_specific(modules, archs, arch, 'a'))
			note_covered(modules, &known, arch);
		else
			args_add(&kept, arch);
	}
	if (archs->len && !kept.len)
		return fail("%s: CUDA %s can link none of its archs (%s); recompile it, or name "
		            "the toolkit that compiled it with " SETTINGS_FLAG "nvcc=PATH",
		            a_module_with(modules, archs->items[0]), toolkit->version,
		            args_join(archs, ", "));
	*archs = kept;
	return true;
}

const char *cuda_arch_named(const char *name)
{
	return canonical(name);
}
