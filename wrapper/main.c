/* rdcwrap: one device link, at the final link. docs/architecture.md has the map. */
#include "commands.h"
#include "compile.h"
#include "link.h"
#include "roles.h"

#include "base/cleanup.h"
#include "base/diag.h"
#include "base/path.h"
#include "cmdline/response.h"
#include "state/cache.h"
#include "state/settings.h"
#include "state/state.h"
#include "state/tools.h"

#include <errno.h>
#include <stdlib.h>

/* Moves rdcwrap's own flags out of the words. A response file stays one, unless it has some. */
static bool take_flags(struct args *words, struct args *flags)
{
	struct args expanded = { 0 }, rest = { 0 }, given = { 0 };
	bool must_expand = false;
	size_t on_line = 0;

	vec_each (word, words) {
		if (str_after(word, SETTINGS_FLAG))
			on_line++;
		else
			args_add(&given, word);

		/* A pipe can be read only once. */
		must_expand |= word[0] == '@' && path_exists(word + 1) && !path_is_file(word + 1);
	}
	if (!response_expand(words, &expanded))
		return false;
	vec_each (word, &expanded)
		args_add(str_after(word, SETTINGS_FLAG) ? flags : &rest, word);
	*words = must_expand || flags->len > on_line ? rest : given;
	return true;
}

static int run_compiler(const char *name, const struct args *words)
{
	struct invocation invocation;

	if (!roles_resolve(name, words, &invocation))
		return EXIT_FAILURE;
	state_locate(invocation.line.output);
	tool_enter(invocation.driver);
	return link_takes(&invocation) ? link_run(&invocation) : compile_run(&invocation);
}

static int run(int argc, char **argv)
{
	const char *name = argc ? path_base(argv[0]) : "rdcwrap";
	struct args words = { 0 }, flags = { 0 };

	args_add_array(&words, (const char *const *)argv + 1, argc ? (size_t)argc - 1 : 0);
	if (!take_flags(&words, &flags) || !settings_load(&flags))
		return EXIT_FAILURE;
	if (roles_is_plain(name) && (!words.len || commands_has(words.items[0])))
		return commands_run(&words);
	return run_compiler(name, &words);
}

int main(int argc, char **argv)
{
	int status = run(argc, argv);

	cache_close();
	cleanup_run();
	if (fflush(stdout) && !status) {
		diag_error("cannot write to standard output: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	return status;
}
