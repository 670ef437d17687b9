/*
 * What nvcc would have compiled into a module, for one that clang's new offload driver compiled:
 * a constructor that offers its kernels and variables to the device link's registration. This
 * goes into users' programs: libc only.
 */
#include "runtime/entries.h"
#include "runtime/registration.h"

#include <stddef.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void __cudaRegisterFunction(void **handle, const void *stub, const char *function, const char *name,
                            int thread_limit, void *thread, void *block, void *block_size,
                            void *grid_size, int *warp_size);
void __cudaRegisterVar(void **handle, void *shadow, const char *variable, const char *name,
                       int is_extern, size_t size, int constant, int global);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

extern const struct entry_table rdcwrap_entries __attribute__((visibility("hidden")));

/* Renamed to __cudaRegisterLinkedBinary<id>. */
module_entry rdcwrap_module_entry;

/* clang has no managed variables for CUDA, and CUDA 12 ended texture and surface references. */
static void register_entries(void **handle)
{
	for (uint64_t i = 0; i < rdcwrap_entries.count; i++) {
		struct long_entry entry = entry_read(&rdcwrap_entries.rows[i]);

		if (!entry.size)
			__cudaRegisterFunction(handle, entry.address, entry.name, entry.name, -1,
			                       NULL, NULL, NULL, NULL, NULL);
		else if ((entry.flags & ENTRY_KIND) == ENTRY_VARIABLE)
			__cudaRegisterVar(handle, entry.address, entry.name, entry.name,
			                  entry_has(&entry, ENTRY_EXTERN), entry.size,
			                  entry_has(&entry, ENTRY_CONSTANT), 0);
	}
}

static void do_nothing(void *unused)
{
	(void)unused;
}

__attribute__((constructor(101))) static void arrive(void)
{
	rdcwrap_module_entry(register_entries, rdcwrap_entries.wrapper, rdcwrap_entries.id,
	                     do_nothing);
}
