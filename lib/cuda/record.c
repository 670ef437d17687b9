#include "cuda/record.h"

#define HEADING "rdcwrap-link 1\n"

const char *record_text(const struct device_link *device, enum maker maker)
{
	struct buf text = { 0 };

	buf_format(&text, HEADING "state %s\n",
	           maker == MAKER_PLACEHOLDER ? "placeholder" : "linked");
	vec_each (arch, &device->archs)
		buf_format(&text, "arch %s\n", arch);
	vec_each (module, &device->modules)
		if (!module->is_runtime)
			buf_format(&text, "module %s %s\n", module->id, module_hash(module));
	return text.data;
}

const char *record_read(struct span bytes, struct earlier_link *out)
{
	const char *text = span_string(bytes, 0);

	if (!text)
		return "its device link's record is cut short";
	if (!str_after(text, HEADING))
		return NULL;

	struct args lines = str_split(text, "\n");

	out->ids = (struct args){ 0 };
	out->maker = args_has(&lines, "state placeholder") ? MAKER_PLACEHOLDER : MAKER_RDCWRAP;
	vec_each (line, &lines) {
		struct args words = str_split(line, " ");

		if (words.len == 2 && str_equal(words.items[0], "arch"))
			args_add(&out->archs, words.items[1]);
		if (words.len == 3 && str_equal(words.items[0], "module")) {
			args_add(&out->ids, words.items[1]);
			args_add(&out->hashes, words.items[2]);
		}
	}
	return NULL;
}
