/*
 * Fails the process if a launch from this file went to a library that has another CUDA runtime, and
 * so did nothing. It is for libraries that lack launch_callee.c. Such a launch leaves its grid with
 * our runtime, where it is found when the thread ends. This goes into users' programs: libc, and
 * the C++ runtime that all CUDA code needs.
 */
#include "runtime/launches.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
push_configuration __real___cudaPushCallConfiguration;
HIDDEN push_configuration __wrap___cudaPushCallConfiguration;
pop_configuration __real___cudaPopCallConfiguration;
int cudaPeekAtLastError(void);
int cudaGetLastError(void);

int __cxa_thread_atexit(void (*function)(void *), void *data, void *file);
extern char __dso_handle HIDDEN;

static void check_thread(void *stream)
{
	struct dimensions grid, block;
	size_t shared_memory;
	int earlier_error = cudaPeekAtLastError();

	if (!__real___cudaPopCallConfiguration(&grid, &block, &shared_memory, &stream))
		stop("%s launched a library's kernel, which did not run, since they have a CUDA "
		     "runtime each; " ONE_RUNTIME,
		     own_name());
	if (!earlier_error)
		cudaGetLastError(); /* destructors are still to run, and must not see ours */
}

unsigned __wrap___cudaPushCallConfiguration(struct dimensions grid, struct dimensions block,
                                            size_t shared_memory, void *stream)
{
	static _Thread_local bool is_watched;
	unsigned status = __real___cudaPushCallConfiguration(grid, block, shared_memory, stream);

	if (!is_watched)
		is_watched = !__cxa_thread_atexit(check_thread, NULL, &__dso_handle);
	return status;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
