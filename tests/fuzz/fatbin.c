#include "fuzz.h"

#include "binary/fatbin.h"

static void fuzz(struct span input)
{
	struct scratch scratch = { 0 };
	struct pieces entries = { 0 };
	struct fatbin fatbin;
	struct span code;

	if (fatbin_parse(fatbin_skip_padding(input), &fatbin))
		return;
	vec_each (entry, &fatbin.entries) {
		touch(span_of_str(fatbin_entry_options(&entry)));
		if (fatbin_entry_code(&entry, &scratch, &code))
			continue;
		touch(code);
		fatbin_add_cubin(&entries, code, fatbin_entry_arch(&entry), false);
	}
	scratch_free(&scratch);
}
