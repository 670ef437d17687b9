/*
 * Templates and inline functions that depend on VALUE in each way that they can, and one that does
 * not. NAME_run() returns what those give as the digits of one number, so 111111 times VALUE.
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

struct Digit {
	__device__ virtual int value()
	{
		return VALUE;
	}
};

/* It is a separate function, so that the compiler cannot see which one is called. */
inline __device__ __noinline__ int value_of(Digit *digit)
{
	return digit->value();
}

template <class T> __global__ void by_virtual(T *out)
{
	Digit digit;

	*out += 10000 * value_of(&digit);
}

/* Each module has its own of this, though the code is the same. */
static __device__ int last_digit = 9;

template <class T> __global__ void by_static(T *out)
{
	*out += 100000 * last_digit;
}

template <class T> __global__ void alike(T *out)
{
	*out = 0;
}

extern "C" __attribute__((visibility("default"))) int JOIN(NAME, _run)(void)
{
	int *out = 0, value = VALUE;

	cudaMemcpyToSymbol(last_digit, &value, sizeof(value));
	value = -1;
	cudaMalloc(&out, sizeof(int));
	alike<<<1, 1>>>(out);
	by_code<<<1, 1>>>(out);
	by_call<<<1, 1>>>(out);
	by_scratch<<<1, 32>>>(out);
	by_bounds<<<1, 32 * VALUE>>>(out);
	by_virtual<<<1, 1>>>(out);
	by_static<<<1, 1>>>(out);
	if (cudaGetLastError() == cudaSuccess)
		cudaMemcpy(&value, out, sizeof(int), cudaMemcpyDeviceToHost);
	return value;
}
