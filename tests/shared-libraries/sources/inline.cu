/*
 * Templates and an inline function that depend on VALUE in each way that they can, and one that
 * does not. NAME_run() returns what those give as the digits of one number, so 1111 times VALUE.
 */
#include "launch.cuh"

extern "C" __device__ int base_next();

extern "C" __global__ void JOIN(NAME, _kernel)()
{
	base_next();
}

inline __device__ __noinline__ void add_tens(int *out)
{
	*out += 10 * VALUE;
}

template <class T> __global__ void by_code(T *out)
{
	*out += VALUE;
}

template <class T> __global__ void by_call(T *out)
{
	add_tens(out);
}

template <class T> __global__ void by_scratch(T *out)
{
	__shared__ T hundreds[1000 * VALUE];

	for (int i = threadIdx.x; i < 1000 * VALUE; i += blockDim.x)
		hundreds[i] = 100;
	__syncthreads();
	for (int i = 999; !threadIdx.x && i < 1000 * VALUE; i += 1000)
		*out += hundreds[i];
}

template <class T> __global__ __launch_bounds__(32 * VALUE) void by_bounds(T *out)
{
	if (!threadIdx.x)
		*out += 1000 * (blockDim.x / 32);
}

template <class T> __global__ void alike(T *out)
{
	*out = 0;
}

extern "C" __attribute__((visibility("default"))) int JOIN(NAME, _run)(void)
{
	int *out = 0, value = -1;

	cudaMalloc(&out, sizeof(int));
	alike<<<1, 1>>>(out);
	by_code<<<1, 1>>>(out);
	by_call<<<1, 1>>>(out);
	by_scratch<<<1, 32>>>(out);
	by_bounds<<<1, 32 * VALUE>>>(out);
	if (cudaGetLastError() == cudaSuccess)
		cudaMemcpy(&value, out, sizeof(int), cudaMemcpyDeviceToHost);
	return value;
}
