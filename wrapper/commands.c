#include "commands.h"

#include "base/diag.h"
#include "base/json.h"
#include "state/settings.h"

#include <stdio.h>
#include <stdlib.h>

#define USAGE_ERROR 2

static int command_help(const struct request *request);
static int command_version(const struct request *request);

static const struct subcommand {
	const char *name, *operands;
	size_t least, most;
	int (*run)(const struct request *request);
	const char *help;
} subcommands[] = {
	{ "help", "", 0, 1, command_help, "show this text" },
	{ "version", "", 0, 0, command_version, "show rdcwrap's version (--version is nvcc's)" },
	{ "config", "", 0, 0, command_config, "show each setting and where it comes from" },
	{ "manifest", "[DIR]", 0, 1, command_manifest,
	  "list a build's relocatable objects and device links" },
	{ "inspect", "FILE...", 1, SIZE_MAX, command_inspect,
	  "show the device code in an object, archive, library or program" },
	{ "cache", "[clear]", 0, 1, command_cache,
	  "show the device-link cache's statistics, or empty it" },
};

static const struct subcommand *find(const char *name)
{
	for (size_t i = 0; i < COUNT(subcommands); i++)
		if (str_equal(subcommands[i].name, name))
			return &subcommands[i];
	return NULL;
}

bool commands_has(const char *name)
{
	return find(name);
}

static int command_help(const struct request *request)
{
	struct setting_view view;

	(void)request;
	puts("rdcwrap device-links relocatable GPU code exactly once, at the final link.\n\n"
	     "Usage:\n"
	     "  rdcwrap ARGS...           stand in for nvcc; gcc's and HIP's lines work too\n"
	     "  rdcwrap DRIVER ARGS...    launch that driver: g++, hipcc, gfortran, mpicxx, ...\n"
	     "  rdcwrap-ROLE ARGS...      ROLE is cc, c++, nvcc, hipcc, [amd]clang or "
	     "[amd]clang++\n"
	     "  rdcwrap SUBCOMMAND        those that report take --json\n\n"
	     "Subcommands:");
	for (size_t i = 0; i < COUNT(subcommands); i++)
		printf("  %-18s%s\n",
		       str_format("%s %s", subcommands[i].name, subcommands[i].operands),
		       subcommands[i].help);
	puts("\nSettings, as " SETTINGS_FLAG "NAME=VALUE, RDCWRAP_NAME, or NAME in rdcwrap.yaml:");
	for (size_t i = 0; settings_view(i, &view); i++)
		printf("  %-18s%s\n", view.name, view.help);
	puts("\nSee rdcwrap(1) and rdcwrap.yaml(5).");
	return 0;
}

static int command_version(const struct request *request)
{
	struct json json = { 0 };

	if (!request->json)
		return puts("rdcwrap " RDCWRAP_VERSION) < 0;
	json_object(&json, NULL);
	json_string(&json, "version", RDCWRAP_VERSION);
	json_close(&json);
	return 0;
}

int commands_run(const struct args *words)
{
	const struct subcommand *subcommand = find(words->len ? words->items[0] : "help");
	struct request request = { 0 };
	bool wrong = false;

	for (size_t i = 1; i < words->len; i++) {
		const char *word = words->items[i];

		if (str_equal(word, "--json"))
			request.json = true;
		else if (str_equal(word, "--help"))
			return command_help(&request);
		else
			args_add(&request.operands, word);
		wrong |= str_after(word, "--") && !str_equal(word, "--json") &&
		         !strstr(subcommand->operands, word);
	}
	if (wrong || request.operands.len < subcommand->least ||
	    request.operands.len > subcommand->most) {
		diag_error("usage: rdcwrap %s [--json] %s", subcommand->name, subcommand->operands);
		return USAGE_ERROR;
	}
	int status = subcommand->run(&request);

	return words->len ? status : USAGE_ERROR;
}
