#include "cuda/wrappers.h"

#include "runtime/library.h"

bool wrappers_taken_by_user(const struct link *link, const char *function)
{
	vec_each (option, &link->inputs.options)
		if (arg_is(&option, LD_wrap) && str_equal(option.value, function))
			return true;

	/* A program's wrapper may be exported, and would then take the place of a library's. */
	vec_each (library, &link->libraries.list)
		if (!link->inputs.shared &&
		    object_has_symbol(library, str_format("__wrap_%s", function), true))
			return true;
	return false;
}

void wrappers_write(const struct link *link, struct elf_writer *writer, struct span object,
                    struct additions *out)
{
	elf_writer_add_runtime(writer, object);
	vec_each (symbol, &writer->symbols) {
		const char *function = str_after(symbol->name, "__wrap_");

		if (symbol->binding != STB_GLOBAL)
			continue;
		if (str_after(symbol->name, STAND_IN))
			map_add(&out->stand_ins, str_after(symbol->name, STAND_IN), symbol->name);
		if (!function)
			continue;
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
