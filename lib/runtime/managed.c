/*
 * Gives host code the addresses of its __managed__ variables when their image is shared with
 * other libraries. This goes into users' programs: libc only.
 *
 * Each library that has the static CUDA runtime has a copy of its own, and only the copy that
 * happens to load an image fills in the addresses, and only those that were registered with it.
 * So each managed variable is also registered as an ordinary one, which any copy can look up,
 * and the first use from host code does that if the address is still missing.
 */
#include "runtime/library.h"

#include <stddef.h>
#include <stdlib.h>

struct variable {
	void **address;
	struct variable *next;
};

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
typedef void register_managed(void **handle, void **address, char *device_name, const char *name,
                              int external, size_t size, int constant, int global);
register_managed __real___cudaRegisterManagedVar;
HIDDEN register_managed __wrap___cudaRegisterManagedVar;
char __real___cudaInitModule(void **handle);
HIDDEN char __wrap___cudaInitModule(void **handle);
void __cudaRegisterVar(void **handle, char *symbol, char *device_name, const char *name,
                       int external, size_t size, int constant, int global);
int cudaGetSymbolAddress(void **address, const void *symbol);

/* That of runtime/names.c takes the place of this, in a library that has private names. */
HIDDEN const char *rdcwrap_takers_name(const char *name) __attribute__((weak));

const char *rdcwrap_takers_name(const char *name)
{
	return name;
}

/* The section's name tells a later link that this library can share its image. */
static struct variable *variables __attribute__((section(LIBRARY_FINDS_MANAGED)));

void __wrap___cudaRegisterManagedVar(void **handle, void **address, char *device_name,
                                     const char *name, int external, size_t size, int constant,
                                     int global)
{
	struct variable *variable = malloc(sizeof(*variable));
	const char *known = rdcwrap_takers_name(name);

	__real___cudaRegisterManagedVar(handle, address,
	                                known == name ? device_name : (char *)known, known,
	                                external, size, constant, global);
	if (!variable)
		abort();
	*variable = (struct variable){ .address = address, .next = variables };
	variables = variable;
	__cudaRegisterVar(handle, (char *)variable, device_name, name, external, size, constant,
	                  global);
}

char __wrap___cudaInitModule(void **handle)
{
	char ready = __real___cudaInitModule(handle);

	for (struct variable *variable = variables; ready && variable; variable = variable->next)
		if (!*variable->address)
			cudaGetSymbolAddress(variable->address, variable);
	return ready;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
