/*
 * NAME_run() adds 1 to a template's variable on the device, and returns it as the host reads it.
 * With OTHER_LOOKUP the host reads only a copy, in a variable of the file's own.
 */
#include "launch.cuh"

template <class T> __device__ T total;

#ifdef OTHER_LOOKUP
static __device__ int copy;
#endif

extern "C" __global__ void JOIN(NAME, _kernel)()
{
	total<int> ++;
#ifdef OTHER_LOOKUP
	copy = OTHER_LOOKUP * total<int>;
#endif
}

extern "C" int JOIN(NAME, _run)(void)
{
	int value = -1;

	JOIN(NAME, _kernel)<<<1, 1>>>();
#ifdef OTHER_LOOKUP
	cudaMemcpyFromSymbol(&value, copy, sizeof(int));
#elif !defined(NO_LOOKUP)
	cudaMemcpyFromSymbol(&value, total<int>, sizeof(int));
#endif
	return value;
}

#ifdef CLASHES
__device__ __noinline__ int helper()
{
	return 0;
}
#endif
