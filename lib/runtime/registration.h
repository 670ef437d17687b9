/*
 * The tables that cuda/registration.c writes and runtime/registration.c reads. Both end up in one
 * object, so the layout is private to a build of rdcwrap. Every field is 8 bytes.
 */
#pragma once

#include "runtime/library.h"

/* What the CUDA runtime is given for a fat binary. */
struct fatbin_wrapper {
	uint32_t magic;
	uint32_t version; /* 2 for the result of a device link */
	const void *fatbin;

	/* With version 2: the modules' fat binaries, for the driver to link on a GPU that we did
	 * not. */
	const void **modules;
};

enum {
	MODULE_SHARES_STATE = 1, /* a second copy of its variables would give wrong results */
	MODULE_IS_RUNTIME = 2,   /* cudadevrt, of which each program and library has its own */
};

struct loaded_bytes {
	const char *start;
	uint64_t size;
};

struct linked_library {
	const char *name;
	const char *needed_section; /* if its CUDA runtime is not ours; or NULL */

	/* Of its __nv_relfatbin at link time, or 0 if only the identity will do. */
	uint64_t checksum;
	uint64_t identity; /* or 0, if it had none */

	/* If it had: the indexes of our copies of its modules, by their ranks, and their image. */
	const uint64_t *copies;
	uint64_t copy_count;
	uint64_t image;

	/* One of these is set once it has been found: by its identity, or else by its checksum. */
	struct library_table *table;
	const char *code;        /* where that section is now */
	struct loaded_bytes ids; /* with `code`: its __nv_module_id */
};

struct linked_image {
	struct fatbin_wrapper *wrapper;
	const uint64_t *members; /* the indexes of the modules that it was linked from */
	uint64_t member_count;

	void **handle;
	uint64_t awaited;             /* modules of our own that are yet to call */
	struct linked_image *earlier; /* the one that was registered before it */
};

/* The image was linked from other code than the library has for this module. */
#define NO_OFFSET UINT64_MAX

struct linked_module {
	const char *id;
	const char *file;    /* for messages */
	module_entry *entry; /* where the dynamic loader sends its call, which may not be here */
	uint64_t flags;
	uint64_t image; /* the index of the one that it registers with */

	const struct fatbin_wrapper *wrapper; /* if it is in this program or library */
	struct linked_library *library;       /* otherwise, with its fat binary's offset there */
	uint64_t offset;
	const void *spare; /* our copy of that, if the module's own may not suit the image */

	/* For struct takers_names. */
	const char *const *renamed;
	uint64_t renamed_count;

	uint64_t arrived;
};

static inline int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* See runtime/host_symbols.c. The names are in the order of compare_names. */
typedef void host_symbols_binder(const void *in_file, const char *const *names, uint64_t count);

struct link_table {
	struct linked_image *images;
	uint64_t image_count;
	struct linked_module *modules; /* sorted by id */
	uint64_t module_count;
	struct linked_library *libraries;
	uint64_t library_count;

	/* Only if a module has to register a name that cuda/apart.c has changed. */
	host_symbols_binder *bind_host_symbols;
	const char *const *old_names;
	uint64_t old_name_count;

	const char *record; /* only so that --gc-sections keeps it */
};
