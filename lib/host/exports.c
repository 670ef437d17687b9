/*
 * A library whose version script ends in `local: *;` hides the symbol by which it takes another
 * over, and no option of the linkers' overrides that. Nor can a second script be added to one whose
 * version has no name. So the linker gets a copy of the script with one more line:
 *
 *     { global: rdcwrap_takes_over_5f0c3a19d2e4b677; solver_*; local: *; };
 *
 * Meson relinks a library's users only if its list of exported names has changed. So a library
 * exports a stamp: a name that changes with its device code, and with that of its dependencies.
 */
#include "host/exports.h"

#include "base/cleanup.h"
#include "base/diag.h"
#include "base/hash.h"
#include "base/path.h"
#include "state/settings.h"

#include <inttypes.h>

#define STAMP "rdcwrap_device_code_"

/* A script that cannot be read is the linker's to report. */
static bool extend_script(const struct link *link, const struct args *names,
                          struct host_changes *changes)
{
	const struct arg *option = inputs_option(&link->inputs, LD_version_script);
	struct span script;

	if (!option || !path_is_file(option->value) || !file_read(option->value, &script))
		return true;

	const char *path = temp_path(path_base(option->value));
	struct pieces copy = script_with_exports(script, 0, names);

	if (!path || !file_write(path, &copy))
		return false;
	explain("the linker gets a copy of %s that exports %s", option->value,
	        args_join(names, " and "));
	vec_each (word, &link->host.words) {
		if (word == option->words[0])
			changes->words[word_at].swapped = str_format("--version-script=%s", path);
		else if (word == option->words[1])
			changes->words[word_at].swapped = "";
	}
	return true;
}

/* Meson keeps a target's objects, and its list of exported names, in a folder named after it. */
static bool is_mesons(const struct link *link)
{
	return path_is_dir(str_format("%s.p", link->output));
}

static uint64_t with_dependencies(const struct link *link, uint64_t stamp)
{
	vec_each (library, &link->libraries.list)
		vec_each (symbol, &object_symbols(library)->list)
			if (symbol.defined && str_after(symbol.name, STAMP))
				stamp = hash_mix(stamp, span_of_str(symbol.name));
	return stamp;
}

/* Other build systems need no stamp, so it goes only where it overrides nothing that was asked. */
static bool add_stamp(const struct link *link, struct additions *additions)
{
	if (!link->inputs.shared || !(additions->stamp || is_mesons(link)))
		return true;

	uint64_t stamp = with_dependencies(link, additions->stamp);

	if (!stamp)
		return true;

	const char *name = str_format(STAMP "%016" PRIx64, stamp);
	struct elf_writer writer = elf_writer_new(link->inputs.machine, "rdcwrap-stamp");
	struct out_section *data = elf_writer_section(&writer, ".rodata", SHF_ALLOC, 1);
	struct elf_symbol *symbol = elf_writer_symbol(&writer, name, STB_WEAK, data);

	symbol->type = STT_OBJECT;
	symbol->size = 1;
	pieces_zeros(&data->contents, 1);
	if (is_mesons(link))
		args_add(&additions->exports, name);
	return additions_write_object(additions, "stamp.o", elf_writer_finish(&writer));
}

bool exports_plan(const struct device_side *side, struct additions *additions,
                  struct host_changes *changes)
{
	const struct link *link = side->link;

	if (!add_stamp(link, additions))
		return false;

	/* A program exports only what the libraries on its line refer to, not what theirs do. */
	vec_each (name, &additions->exports)
		if (!link->inputs.shared)
			additions_add(additions, ADD_LINKER_WORD,
			              str_format("--export-dynamic-symbol=%s", name));
	changes->exports = additions->exports;
	return !additions->exports.len || extend_script(link, &additions->exports, changes);
}
