/*
 * Variables of templates and inline functions. NAME_run() returns those whose first value is VALUE
 * as three digits, and before them the count of all files' runs so far.
 */
#include "launch.cuh"

#ifdef C_TABLE
extern "C" __noinline__
#endif
	inline __device__ int
	from_table(int at)
{
	static const int table[] = { -1, VALUE, 3, 4 };

	return table[at];
}

template <class T> __constant__ T tens = 10 * VALUE;
template <class T> __managed__ T hundreds = 100 * VALUE;

/* These are alike in every file, so exist once. */
struct Count {
	double step;
	short runs;
	const char *name;
};

template <class T> __device__ Count count = { 1.0, -1, "runs" };
template <class T> __device__ float thousand = 1000;

extern "C" __global__ void JOIN(NAME, _kernel)(int *out)
{
	count<int>.runs += count<int>.step;
	*out = (count<int>.runs + 1) * thousand<int> + from_table(blockDim.x);
}

static const void *volatile address_in_data = &tens<int>;

extern "C" __attribute__((visibility("default"))) int JOIN(NAME, _run)(void)
{
	int *out = 0, value = -1, read = 0;

	if (address_in_data != &tens<int>)
		return -2;
	cudaMalloc(&out, sizeof(int));
	JOIN(NAME, _kernel)<<<1, 1>>>(out);
	if (cudaMemcpy(&value, out, sizeof(int), cudaMemcpyDeviceToHost) ||
	    cudaMemcpyFromSymbol(&read, tens<int>, sizeof(int)))
		return -1;
	return value + read + hundreds<int>;
}
