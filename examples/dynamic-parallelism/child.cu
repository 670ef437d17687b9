__global__ void add_thread_numbers(int *sum)
{
	atomicAdd(sum, threadIdx.x + 1);
}
