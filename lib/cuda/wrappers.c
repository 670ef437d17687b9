#include "cuda/wrappers.h"

bool wrappers_taken_by_user(const struct link *link, const char *function)
{
	vec_each (option, &link->inputs.options)
		if (arg_is(&option, LD_wrap) && str_equal(option.value, function))
			return true;
	return false;
}

void wrappers_write(const struct link *link, struct elf_writer *writer, struct span object,
                    struct additions *out)
{
	elf_writer_add_runtime(writer, object);
	vec_each (symbol, &writer->symbols) {
		const char *function = str_after(symbol->name, "__wrap_");

		if (!function || symbol->binding != STB_GLOBAL)
			continue;
		if (wrappers_taken_by_user(link, function)) {
			symbol->binding = STB_LOCAL;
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
