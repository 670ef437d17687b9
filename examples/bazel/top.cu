__device__ int left(int x);
__device__ int right(int x);

__device__ int result;

__global__ void top()
{
	result = left(5) + right(5);
}

int diamond()
{
	int value = -1;

	top<<<1, 1>>>();
	cudaMemcpyFromSymbol(&value, result, sizeof(value));
	return value;
}
