/* NAME_run() adds 1 to a template's variable on the device, and returns it as the host reads it. */
#include "launch.cuh"

template <class T> __device__ T total;

extern "C" __global__ void JOIN(NAME, _kernel)()
{
	total<int> ++;
}

extern "C" int JOIN(NAME, _run)(void)
{
	int value = -1;

	JOIN(NAME, _kernel)<<<1, 1>>>();
#ifndef NO_LOOKUP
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
