#include "diamond.h"

__device__ int left(int x)
{
	return 2 * base(x);
}

extern "C" __global__ void left_kernel(int *out)
{
	*out = left(*out);
}

extern "C" void run_left()
{
	left_kernel<<<1, 1>>>(nullptr);
}
