#include "../common.cuh"
#include "counter.cuh"

__global__ void double_counter(int *out)
{
	*out = counter *= 2;
}

int main()
{
	int value = 1;

	check(cudaMemcpyToSymbol(counter, &value, sizeof(value)));
	counter_add(20);
	expect("seen by the program's kernel", result_of(double_counter), 42);
	counter_add(1);
	check(cudaMemcpyFromSymbol(&value, counter, sizeof(value)));
	expect("seen by the host", value, 43);
}
