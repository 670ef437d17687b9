/* How the runtime ends a process that would otherwise go on with a wrong result. */
#pragma once

#include "runtime/loaded_files.h"

#include <errno.h>
#include <stdarg.h>

#define CANNOT_LOAD 127 /* as the dynamic loader exits */

static inline const char *path_of(const struct dl_phdr_info *info)
{
	return *info->dlpi_name ? info->dlpi_name : program_invocation_name;
}

/* Of the program or library that this code is in. */
static inline const char *own_name(void)
{
	struct dl_phdr_info file = file_at((void *)(uintptr_t)own_name);

	return path_of(&file);
}

__attribute__((format(printf, 1, 2))) static inline _Noreturn void stop(const char *format, ...)
{
	va_list values;

	fflush(NULL);
	va_start(values, format);
	fputs("rdcwrap: error: ", stderr);
	vfprintf(stderr, format, values);
	fputc('\n', stderr);
	va_end(values);
	fflush(stderr);
	_exit(CANNOT_LOAD);
}
