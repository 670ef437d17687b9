#include "link/driver.h"

#include "base/path.h"
#include "base/words.h"
#include "link/script.h"

struct command driver_command(const struct host_line *host)
{
	struct command command = { 0 };

	args_add(&command.argv, host->driver);
	vec_each (arg, &host->args)
		if (arg_is(&arg->item.arg,
		           "-B --sysroot -target -specs --config -m -fuse-ld --ld-path "
		           "--gcc-toolchain --gcc-install-dir -gcc-toolchain -stdlib"))
			arg_emit(&arg->item.arg, &command.argv);
	return command;
}

static const char *ask_linker(const struct host_line *host, const char *option,
                              const char *question)
{
	struct command command = driver_command(host);
	const char *answer;

	if (option)
		args_add(&command.argv, option);
	args_add(&command.argv, question);
	return proc_capture(&command, &answer) ? "" : answer;
}

/* With -###, the driver prints the linker's command last. It has no file to open. */
static struct args linker_command(const struct host_line *host)
{
	static struct args words;
	struct command command = driver_command(host);
	const char *answer, *last = "";

	if (words.len)
		return words;
	args_add(&command.argv, "-###", "-lc");
	proc_capture(&command, &answer);

	struct args lines = str_split(answer, "\n");

	vec_each (line, &lines)
		if (line[0] == ' ')
			last = line;
	words_split(last, QUOTING_SHELL, &words);
	return words;
}

struct args driver_library_dirs(const struct host_line *host)
{
	struct args words = linker_command(host), dirs = { 0 };

	vec_each (word, &words)
		if (str_after(word, "-L") && word[2])
			args_add(&dirs, word + 2);
	return dirs;
}

struct args driver_linker_dirs(const struct host_line *host)
{
	enum linker_kind kind = driver_linker(host, NULL);
	struct args dirs = { 0 };

	if (kind == LINKER_KIND_GOLD)
		args_add(&dirs, "=/lib", "=/usr/lib");
	if (kind != LINKER_KIND_BFD)
		return dirs;

	struct args name = str_split(ask_linker(host, NULL, "-print-prog-name=ld"), "\n");
	struct command command = { 0 };
	const char *answer = "";

	if (name.len && path_find_program(name.items[0])) {
		args_add(&command.argv, name.items[0], "--verbose");
		proc_capture(&command, &answer);
	}

	struct script script = script_parse(span_of_str(answer));

	vec_each (item, &script.items)
		if (item.kind == SCRIPT_SEARCH_DIR)
			args_add(&dirs, item.name);
	return dirs;
}

enum linker_kind driver_linker(const struct host_line *host, const char *option)
{
	static struct map answers;
	void **slot = map_slot(&answers, option ? option : "");

	if (!*slot)
		*slot = (void *)ask_linker(host, option, "-Wl,--version");

	/* lld and mold both say that they are compatible with GNU's. */
	struct args lines = str_split(*slot, "\n");

	vec_each (line, &lines) {
		if (str_after(line, "mold "))
			return LINKER_KIND_MOLD;
		if (strstr(line, "LLD "))
			return LINKER_KIND_LLD;
		if (str_after(line, "GNU "))
			return str_after(line, "GNU gold") ? LINKER_KIND_GOLD : LINKER_KIND_BFD;
	}
	return LINKER_KIND_UNKNOWN;
}

const char *linker_kind_name(enum linker_kind kind)
{
	return (const char *const[]){ "an unknown linker", "bfd", "gold", "lld", "mold" }[kind];
}
