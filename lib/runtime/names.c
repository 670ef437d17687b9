/*
 * Registers a library's kernels and variables under the names that its taker has for them. This
 * goes into users' libraries: libc only.
 *
 * A static name holds the module's id, as in __nv_static_25__9f47c836_4_s_cu_8e450714__Z2skPi. When
 * the library is built again, it can have the same device code and other ids, while the image that
 * took it over still has the old ones. So it is with the hash in clang's. And where the image has
 * two kernels or variables that were compiled from one template, one of them goes by another name.
 */
#include "runtime/library.h"

#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
typedef void register_function(void **handle, const char *stub, const char *device_name,
                               const char *name, int thread_limit, void *thread, void *block,
                               void *block_size, void *grid_size, int *warp_size);
typedef void register_variable(void **handle, char *shadow, const char *device_name,
                               const char *name, int external, size_t size, int constant,
                               int global);
register_function __real___cudaRegisterFunction;
HIDDEN register_function __wrap___cudaRegisterFunction;
register_variable __real___cudaRegisterVar;
HIDDEN register_variable __wrap___cudaRegisterVar;

extern struct library_table rdcwrap_library HIDDEN;
HIDDEN const char *rdcwrap_takers_name(const char *name);

struct text {
	char *data;
	size_t size;
};

static void append(const char *piece, size_t size, void *data)
{
	struct text *text = data;

	if (!(text->data = realloc(text->data, text->size + size + 1)))
		abort();
	memcpy(text->data + text->size, piece, size);
	text->data[text->size += size] = '\0';
}

/* The CUDA runtime keeps the pointer, so a new name is never freed. */
const char *rdcwrap_takers_name(const char *name)
{
	const struct takers_names *names = &rdcwrap_library.names;
	const char *const *renamed = names->renamed_count && !strncmp(name, "_Z", RENAMED_TAG_SIZE)
	                                     ? bsearch(&name, names->renamed, names->renamed_count,
	                                               sizeof(*renamed), renamed_compare)
	                                     : NULL;
	struct text text = { 0 };

	if (renamed)
		return *renamed;
	if (!names->own_id || !strstr(name, names->own_id))
		return name;
	private_names_respell(name, strlen(name), names->own_id, names->takers_id, append, &text);
	return text.data;
}

/* The compiler passes one name twice. */
void __wrap___cudaRegisterFunction(void **handle, const char *stub, const char *device_name,
                                   const char *name, int thread_limit, void *thread, void *block,
                                   void *block_size, void *grid_size, int *warp_size)
{
	const char *known = rdcwrap_takers_name(name);

	__real___cudaRegisterFunction(handle, stub, known == name ? device_name : known, known,
	                              thread_limit, thread, block, block_size, grid_size,
	                              warp_size);
}

void __wrap___cudaRegisterVar(void **handle, char *shadow, const char *device_name,
                              const char *name, int external, size_t size, int constant, int global)
{
	const char *known = rdcwrap_takers_name(name);

	__real___cudaRegisterVar(handle, shadow, known == name ? device_name : known, known,
	                         external, size, constant, global);
} /* NOLINT(clang-analyzer-unix.Malloc): the CUDA runtime keeps the name */
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
