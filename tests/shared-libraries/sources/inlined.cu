/* Inline functions that leave no trace but in LTO IR. NAME_run() returns 7001 times VALUE. */
#include "launch.cuh"

extern "C" __device__ int base_next();

/* The first external symbol goes into the module's id, which must differ with NAME. */
void JOIN(NAME, _first)()
{
}

#ifndef INLINE
#define INLINE inline
#endif

#ifdef C_NAME
extern "C"
#endif
	INLINE __device__ int
	scaled(int by)
{
	return 7001 * VALUE * by;
}

#pragma GCC visibility push(default)
RUNNER(NAME, scaled(base_next() > 0))
