#include "cuda/record.h"

#include <inttypes.h>
#include <stdlib.h>

#define HEADING "rdcwrap-link 1\n"
#define NO_NEEDS "-"

const char *record_text(const struct earlier_link *facts, const struct modules *modules)
{
	struct buf text = { 0 };

	buf_format(&text, HEADING "state %s\n",
	           facts->maker == MAKER_PLACEHOLDER ? "placeholder" : "linked");
	vec_each (arch, &facts->archs)
		buf_format(&text, "arch %s\n", arch);
	vec_each (module, modules)
		if (!module->is_runtime)
			buf_format(&text, "module %s %s\n", module->id, module_hash(module));
	if (facts->image_count > 1)
		buf_format(&text, "images %zu\n", facts->image_count);
	vec_each (option, &facts->options)
		buf_format(&text, "option %s\n", option);
	vec_each (library, &facts->libraries)
		buf_format(
			&text, "library %016" PRIx64 " %016" PRIx64 " %s %s %s\n", library.identity,
			library.checksum, library.shares_state ? "shared" : "copied",
			library.needed_section ? library.needed_section : NO_NEEDS, library.name);
	if (facts->has_foreign_code)
		buf_str(&text, "foreign\n");
	return text.data;
}

static struct taken_library read_library(const struct args *words)
{
	struct args name = { .items = words->items + 5, .len = words->len - 5 };

	return (struct taken_library){ .identity = strtoull(words->items[1], NULL, 16),
		                       .checksum = strtoull(words->items[2], NULL, 16),
		                       .shares_state = str_equal(words->items[3], "shared"),
		                       .needed_section = str_equal(words->items[4], NO_NEEDS)
		                                                 ? NULL
		                                                 : words->items[4],
		                       .name = args_join(&name, " ") };
}

bool record_read(const char *text, struct earlier_link *out)
{
	if (!str_after(text, HEADING))
		return false;

	struct args lines = str_split(text, "\n");

	out->maker = args_has(&lines, "state placeholder") ? MAKER_PLACEHOLDER : MAKER_RDCWRAP;
	out->has_foreign_code = args_has(&lines, "foreign");
	vec_each (line, &lines) {
		struct args words = str_split(line, " ");

		if (str_after(line, "option "))
			args_add(&out->options, str_after(line, "option "));
		if (words.len == 2 && str_equal(words.items[0], "arch"))
			args_add(&out->archs, words.items[1]);
		if (words.len == 2 && str_equal(words.items[0], "images"))
			out->image_count = strtoul(words.items[1], NULL, 10);
		if (words.len >= 6 && str_equal(words.items[0], "library"))
			vec_push(&out->libraries, read_library(&words));
		if (words.len == 3 && str_equal(words.items[0], "module")) {
			args_add(&out->ids, words.items[1]);
			args_add(&out->hashes, words.items[2]);
		}
	}
	return true;
}
