#include "cmdline/invocation.h"

bool compile_keeps(const struct compile *compile, const struct item *item)
{
	if (item_is_source(item)) {
		vec_each (source, &compile->sources)
			if (source == item)
				return true;
		return false;
	}
	return !compile->object || !(item_is_for_link(item) || item->arg.role == ROLE_OUTPUT);
}

static struct command launched(const struct invocation *invocation, const char *driver)
{
	struct command command = { .launchers = invocation->launchers.len };

	args_append(&command.argv, &invocation->launchers);
	args_add(&command.argv, driver);
	return command;
}

struct command compile_command(const struct compile *compile, const char *compiler)
{
	return launched(compile->invocation, compiler);
}

void compile_finish(const struct compile *compile, struct command *command)
{
	if (compile->object)
		args_add(&command->argv, "-c", "-o", compile->object);
}

struct command invocation_command(const struct invocation *invocation, const char *driver)
{
	struct command command = launched(invocation, driver);

	args_append(&command.argv, &invocation->words);
	return command;
}
