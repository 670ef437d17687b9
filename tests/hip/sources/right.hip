#include "diamond.h"

__device__ int right(int x)
{
	return 3 * base(x);
}

extern "C" __global__ void right_kernel(int *out)
{
	*out = right(*out);
}

extern "C" void run_right()
{
	right_kernel<<<1, 1>>>(nullptr);
}
