#include "counter.cuh"

__device__ int counter;

static __global__ void add(int amount)
{
	counter += amount;
}

void counter_add(int amount)
{
	add<<<1, 1>>>(amount);
}
