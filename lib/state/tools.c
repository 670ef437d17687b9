#include "state/tools.h"

#include "base/diag.h"
#include "base/path.h"
#include "state/settings.h"

#include <stdlib.h>

/* The drivers that outer calls are running, one a line. */
#define NESTING "RDCWRAP_NESTED_IN"

/* What the variable held when we started. */
static const char *outer_drivers(void)
{
	static const char *drivers;

	if (!drivers)
		drivers = getenv(NESTING) ? str_format("%s", getenv(NESTING)) : "";
	return drivers;
}

bool tool_is_nested(void)
{
	return *outer_drivers();
}

void tool_enter(const char *driver)
{
	setenv(NESTING, str_format("%s%s\n", outer_drivers(), driver ? driver : ""), 1);
}

void tool_leave(void)
{
	unsetenv(NESTING);
}

bool tool_is_rdcwrap(const char *path)
{
	const char *real = path_real(path);

	return real &&
	       (str_equal(path_base(real), "rdcwrap") || str_after(path_base(real), "rdcwrap-") ||
	        path_same_file(real, path_self()));
}

const char *tool_find(const char *name)
{
	struct args found = path_find_programs(name), outer = str_split(outer_drivers(), "\n");
	const char *last_resort = NULL;

	vec_each (path, &found) {
		if (tool_is_rdcwrap(path))
			continue;
		if (!args_has(&outer, path))
			return path;
		last_resort = path;
	}

	/* A compiler may well run itself through us, as clang does to link. A loop may not. */
	return outer.len < 8 ? last_resort : NULL;
}

const char *tool_require(const char *name, const char *setting)
{
	const char *path = tool_find(name);

	if (!path)
		diag_error("%s: %s; install it%s%s", name,
		           strchr(name, '/') ? "not a program other than rdcwrap"
		                             : "not found on PATH",
		           setting ? ", or name the right one with " SETTINGS_FLAG : "",
		           setting ? str_format("%s=PATH", setting) : "");
	return path;
}

static const char *find_host(const char *chosen, const char *usual_names)
{
	struct args names = str_split(usual_names, " ");

	if (chosen)
		return tool_find(chosen);
	vec_each (name, &names) {
		const char *path = tool_find(name);

		if (path)
			return path;
	}
	return NULL;
}

const char *tool_find_host_cc(void)
{
	return find_host(settings.host_cc, "gcc cc clang");
}

const char *tool_find_host_cxx(void)
{
	return find_host(settings.host_cxx, "g++ c++ clang++");
}

const char *tool_host_cc(void)
{
	const char *path = tool_find_host_cc();

	return path ? path : tool_require(settings.host_cc ? settings.host_cc : "gcc", "host-cc");
}

const char *tool_host_cxx(void)
{
	const char *path = tool_find_host_cxx();

	return path ? path
	            : tool_require(settings.host_cxx ? settings.host_cxx : "g++", "host-cxx");
}
