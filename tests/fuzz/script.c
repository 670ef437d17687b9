/* The names in a script are in order and inside it, as input/input_copies.c needs to replace them.
 */
#include "fuzz.h"

#include "host/lld_script.h"
#include "input/script.h"

static void fuzz(struct span input)
{
	struct script script = script_parse(input);
	struct ld_script list;
	struct args names = { 0 };
	size_t end = 0, groups = 0;

	if (ld_script_parse(input, &list)) {
		vec_each (item, &list.items)
			groups += item.name ? 0 : item.starts_group ? 1 : SIZE_MAX;
		require(!groups);
	}
	args_add(&names, "name");
	require(script_with_exports(input, script.versions_at, &names).size >= input.size);
	vec_each (item, &script.items) {
		require(item.name && item.offset + item.size <= input.size);
		if (item.kind != SCRIPT_FILE)
			continue;
		require(item.offset >= end);
		end = item.offset + item.size;
	}
}
