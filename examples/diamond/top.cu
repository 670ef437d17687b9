#include "../common.cuh"

__device__ int left(int x);
__device__ int right(int x);

__global__ void top(int *out)
{
	*out = left(5) + right(5);
}

int diamond()
{
	return result_of(top);
}
