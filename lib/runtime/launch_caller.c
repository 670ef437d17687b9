/*
 * Takes the place of launch_callee.c in a file that may launch a kernel of a library which has
 * neither its CUDA runtime nor that check. This goes into users' programs: libc only.
 *
 * Such a launch begins here and never ends. But neither does one whose argument throws, nor one
 * that ends in a third library which shares our runtime. So a thread with unfinished launches is
 * only a suspect. The proof is that the library's runtime has found no grid on that thread.
 */
#include "runtime/launches.h"

#include <pthread.h>

/* Before glibc 2.34 these are in libpthread, which the CUDA runtime loads. */
#pragma weak pthread_key_create
#pragma weak pthread_key_delete
#pragma weak pthread_getspecific
#pragma weak pthread_setspecific

/*
 * A library hides its static runtime's cudaGetLastError, so the error is read where that reads it:
 * in a page of thread-local storage. A runtime that had it elsewhere would only go unchecked.
 */
#define STATE_SIZE 4096
#define LAST_ERROR_OFFSET 128

static pthread_key_t unfinished; /* a count for each thread */
static bool is_counting;

static int found_no_grid(struct dl_phdr_info *file, size_t size, void *data)
{
	const char *storage = file->dlpi_tls_data;

	(void)size;
	for (const Elf64_Phdr *p = file->dlpi_phdr; p < file->dlpi_phdr + file->dlpi_phnum; p++) {
		if (p->p_type != PT_TLS || p->p_align < STATE_SIZE || !storage)
			continue;
		for (uint64_t at = 0; at + STATE_SIZE <= p->p_memsz; at += STATE_SIZE)
			if (*(const int *)(storage + at + LAST_ERROR_OFFSET) == NO_CONFIGURATION)
				*(const char **)data = path_of(file);
	}
	return *(const char **)data != NULL;
}

static void check_thread(void *count)
{
	const char *other = NULL;

	if (count && dl_iterate_phdr(found_no_grid, (void *)&other))
		stop("%s launched a library's kernel, which did not run, since it and %s have a "
		     "CUDA runtime each; " ONE_RUNTIME,
		     own_name(), other);
}

static void *count_of_thread(void)
{
	return is_counting ? pthread_getspecific(unfinished) : NULL;
}

/* A launch that ends here may have begun in a library that shares our runtime. */
static void add_to_count(int change)
{
	intptr_t count = (intptr_t)count_of_thread() + change;

	if (is_counting && count >= 0)
		pthread_setspecific(unfinished, (void *)count);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
push_configuration __real___cudaPushCallConfiguration;
HIDDEN push_configuration __wrap___cudaPushCallConfiguration;

unsigned __wrap___cudaPushCallConfiguration(struct dimensions grid, struct dimensions block,
                                            size_t shared_memory, void *stream)
{
	unsigned status = __real___cudaPushCallConfiguration(grid, block, shared_memory, stream);

	check_thread(count_of_thread());
	add_to_count(!status);
	return status;
}

int __wrap___cudaPopCallConfiguration(struct dimensions *grid, struct dimensions *block,
                                      size_t *shared_memory, void *stream)
{
	add_to_count(-1);
	return checked_pop(grid, block, shared_memory, stream);
}

/* The library may take its error at its next call, so we look in the calls that follow a launch. */
#define CHECK_BEFORE(name, parameters, arguments) \
	int __real_##name parameters;             \
	HIDDEN int __wrap_##name parameters;      \
	int __wrap_##name parameters              \
	{                                         \
		check_thread(count_of_thread());  \
		return __real_##name arguments;   \
	}

CHECK_BEFORE(cudaGetLastError, (void), ())
CHECK_BEFORE(cudaPeekAtLastError, (void), ())
CHECK_BEFORE(cudaDeviceSynchronize, (void), ())
CHECK_BEFORE(cudaStreamSynchronize, (void *stream), (stream))
CHECK_BEFORE(cudaMemcpy, (void *to, const void *from, size_t size, int kind),
             (to, from, size, kind))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The priority puts these two around the file's own constructors and destructors. */
__attribute__((constructor(101))) static void start_counting(void)
{
	is_counting = pthread_key_create && !pthread_key_create(&unfinished, check_thread);
}

__attribute__((destructor(101))) static void stop_counting(void)
{
	check_thread(count_of_thread());
	if (is_counting)
		pthread_key_delete(unfinished);
	is_counting = false;
}
