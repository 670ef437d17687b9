#include "cuda/wrappers.h"

bool wrappers_taken_by_user(const struct link *link, const char *function)
{
	vec_each (option, &link->inputs.options)
		if (arg_is(&option, LD_wrap) && str_equal(option.value, function))
			return true;
	return false;
}

/* A library's own wrapper counts too, since a program's would take its place. */
static bool is_in_use(const struct link *link, const char *wrapper)
{
	vec_each (object, &link->inputs.objects)
		if (object_has_symbol(object, wrapper, true))
			return true;
	vec_each (library, &link->libraries.list)
		if (object_has_symbol(library, wrapper, true))
			return true;
	return wrappers_taken_by_user(link, str_after(wrapper, "__wrap_"));
}

void wrappers_write(const struct link *link, struct elf_writer *writer, struct span object,
                    struct additions *out)
{
	elf_writer_add_runtime(writer, object);
	vec_each (symbol, &writer->symbols) {
		const char *function = str_after(symbol->name, "__wrap_");

		if (!function || symbol->binding == STB_LOCAL)
			continue;
		if (symbol->binding == STB_WEAK && is_in_use(link, symbol->name)) {
			symbol->binding = STB_LOCAL;
			elf_writer_find_symbol(writer, str_format("__real_%s", function))->name =
				function;
			continue;
		}
		additions_add(out, ADD_LINKER_WORD, str_format("--wrap=%s", function));

		/* GNU ld takes a library's import for a use of ours, and refuses a hidden one. */
		if (!link->inputs.shared)
			symbol->other = STV_DEFAULT;
	}
}

bool wrappers_add(const struct link *link, const char *name, struct span object,
                  struct additions *out)
{
	struct elf_writer writer = elf_writer_new(link->inputs.machine, "rdcwrap-wrappers");

	wrappers_write(link, &writer, object, out);
	return additions_write_object(out, name, elf_writer_finish(&writer));
}
