#include "diamond.h"

__constant__ int scale = 5;

extern "C" __global__ void top_kernel(int *out)
{
	*out = scale * (left(*out) + right(*out));
}

extern "C" void run_top()
{
	top_kernel<<<1, 1>>>(nullptr);
}
