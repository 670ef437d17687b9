/*
 * Stops the process when this file launches a kernel of a library that has neither its CUDA runtime
 * nor launch_callee.c. This goes into users' programs: libc only.
 *
 * Such a launch leaves its grid in our runtime. So does one that is given up because an argument
 * throws, so that is only a suspicion. The proof is that another runtime has found no grid.
 */
#include "runtime/launches.h"

#include <pthread.h>

/* Before glibc 2.34 these are in libpthread, which the CUDA runtime loads. */
#pragma weak pthread_key_create
#pragma weak pthread_key_delete
#pragma weak pthread_getspecific
#pragma weak pthread_setspecific

#define STATE_SIZE 4096
#define MOST_DEVICES 64

/*
 * A library hides its static runtime's cudaGetLastError, so we read what that reads: a page of
 * thread-local storage that starts like this. A runtime with another layout only goes unchecked.
 */
struct runtime_state {
	char grids[120];
	uint64_t grid_count; /* at most 2, as further ones are on the heap */
	int last_error;
	int device; /* or -1 */
	uint64_t device_count;
	void *devices[MOST_DEVICES];
	uint64_t is_constructed;
};

static pthread_key_t own_state; /* for each thread that has launched */
static bool has_key;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
typedef unsigned push_configuration(struct dimensions grid, struct dimensions block,
                                    size_t shared_memory, void *stream);
push_configuration __real___cudaPushCallConfiguration;

/* The file's own thread-local variables are in the same storage. */
static bool is_state(const struct runtime_state *page)
{
	return page->is_constructed == 1 && page->grid_count <= 2 && page->device >= -1 &&
	       page->device < MOST_DEVICES && page->device_count &&
	       page->device_count <= MOST_DEVICES;
}

/* This thread's state of the CUDA runtime that is in the file, or NULL. */
static const struct runtime_state *state_in(const struct dl_phdr_info *file)
{
	const char *storage = file->dlpi_tls_data;

	for (const Elf64_Phdr *p = file->dlpi_phdr; p < file->dlpi_phdr + file->dlpi_phnum; p++) {
		if (p->p_type != PT_TLS || p->p_align < STATE_SIZE || !storage)
			continue;
		for (uint64_t at = 0; at + STATE_SIZE <= p->p_memsz; at += STATE_SIZE) {
			const struct runtime_state *state = (const void *)(storage + at);

			if (is_state(state))
				return state;
		}
	}
	return NULL;
}

static int stop_if_no_grid(struct dl_phdr_info *file, size_t size, void *own)
{
	const struct runtime_state *state = state_in(file);

	(void)size;
	if (state && state != own && state->last_error == NO_CONFIGURATION)
		stop("%s launched a library's kernel, which did not run, since it and %s have a "
		     "CUDA runtime each; " ONE_RUNTIME,
		     own_name(), path_of(file));
	return 0;
}

static void check_state(void *own)
{
	if (own && ((const struct runtime_state *)own)->grid_count)
		dl_iterate_phdr(stop_if_no_grid, own);
}

static void check_thread(void)
{
	check_state(has_key ? pthread_getspecific(own_state) : NULL);
}

static void watch_thread(void)
{
	static const struct runtime_state unknown;
	struct dl_phdr_info runtime =
		file_at((void *)(uintptr_t)__real___cudaPushCallConfiguration);
	const struct runtime_state *state = state_in(&runtime);

	pthread_setspecific(own_state, state ? state : &unknown);
}

HIDDEN push_configuration __wrap___cudaPushCallConfiguration;

unsigned __wrap___cudaPushCallConfiguration(struct dimensions grid, struct dimensions block,
                                            size_t shared_memory, void *stream)
{
	check_thread();

	unsigned status = __real___cudaPushCallConfiguration(grid, block, shared_memory, stream);

	if (has_key && !pthread_getspecific(own_state))
		watch_thread();
	return status;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/*
 * The library may take its error at its next call, so we look in the calls that follow a launch.
 * Profilers wrap those, so these are named after STAND_IN rather than for --wrap.
 */
#define CHECK_BEFORE(name, parameters, arguments)         \
	int name parameters;                              \
	HIDDEN int rdcwrap_in_place_of_##name parameters; \
	int rdcwrap_in_place_of_##name parameters         \
	{                                                 \
		check_thread();                           \
		return name arguments;                    \
	}

CHECK_BEFORE(cudaGetLastError, (void), ())
CHECK_BEFORE(cudaPeekAtLastError, (void), ())
CHECK_BEFORE(cudaDeviceSynchronize, (void), ())
CHECK_BEFORE(cudaStreamSynchronize, (void *stream), (stream))
CHECK_BEFORE(cudaStreamSynchronize_ptsz, (void *stream), (stream))
CHECK_BEFORE(cudaMemcpy, (void *to, void *from, size_t size, int kind), (to, from, size, kind))
CHECK_BEFORE(cudaMemcpy_ptds, (void *to, void *from, size_t size, int kind), (to, from, size, kind))

/* The priority puts these two around the file's own constructors and destructors. */
__attribute__((constructor(101))) static void start_watching(void)
{
	has_key = pthread_key_create && !pthread_key_create(&own_state, check_state);
}

__attribute__((destructor(101))) static void stop_watching(void)
{
	check_thread();
	if (has_key)
		pthread_key_delete(own_state);
	has_key = false;
}
