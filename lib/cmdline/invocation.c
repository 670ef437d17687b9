#include "cmdline/invocation.h"

#include "base/diag.h"
#include "base/path.h"

bool source_stays_on_link(const struct line *line, const struct item *source)
{
	return !item_is_gpu_source(source) && line_has_role(line, ROLE_SIDE_OUTPUT) &&
	       !str_equal(source->arg.value, "-");
}

void allow_unused_options(const char *driver, struct args *words)
{
	if (strstr(path_base(driver), "clang"))
		args_add(words, "-Qunused-arguments");
}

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

struct args compile_mends(const struct compile *compile, const struct args *flags)
{
	enum phase phase = compile->invocation->line.phase;
	const char *pic = "";
	struct args mends = { 0 };
	bool gpu = false, lto = false;

	if (phase == PHASE_NONE || phase == PHASE_STOP || !compile->sources.len)
		return mends;
	vec_each (source, &compile->sources)
		gpu |= item_is_gpu_source(source);
	vec_each (flag, flags) {
		if (str_among(flag, "-fPIC -fpic -fno-PIC -fno-pic -fPIE -fpie"))
			pic = flag;
		if (str_equal(flag, "-flto") || str_after(flag, "-flto=") ||
		    str_equal(flag, "-fno-lto"))
			lto = flag[2] == 'l';
	}
	if ((gpu ? compile->pic_for_gpu : compile->pic_for_host) &&
	    !str_among(pic, "-fPIC -fpic -fno-PIC -fno-pic")) {
		explain("adding -fPIC, as the pic setting says");
		args_add(&mends, "-fPIC");
	}
	if (gpu && lto) {
		explain("adding -fno-lto, since host LTO breaks the link of a GPU source");
		args_add(&mends, "-fno-lto");
	}
	return mends;
}

void compile_finish(const struct compile *compile, struct command *command)
{
	if (!compile->object)
		return;
	allow_unused_options(command->argv.items[command->launchers], &command->argv);
	args_add(&command->argv, "-c", "-o", compile->object);
}

struct command invocation_command(const struct invocation *invocation, const char *driver)
{
	struct command command = launched(invocation, driver);

	args_append(&command.argv, &invocation->words);
	return command;
}
