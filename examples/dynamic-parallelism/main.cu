#include "../common.cuh"

__global__ void add_thread_numbers(int *sum);

__global__ void parent(int *sum)
{
	add_thread_numbers<<<2, 6>>>(sum);
}

int main()
{
	expect("sum from the child grid", result_of(parent), 2 * (1 + 2 + 3 + 4 + 5 + 6));
}
