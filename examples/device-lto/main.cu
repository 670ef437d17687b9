#include "../common.cuh"

__device__ int polynomial(int x);

__global__ void evaluate(int *out)
{
	*out = polynomial(6);
}

int main()
{
	expect("polynomial(6)", result_of(evaluate), 42);
}
