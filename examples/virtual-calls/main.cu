#include "../common.cuh"
#include "shape.cuh"

__global__ void virtual_call(int *out)
{
	Shape *shape = new_square(7);

	*out = area_of(*shape);
	delete shape;
}

__global__ void pointer_call(int *out)
{
	*out = scaled(triple, 14);
}

int main()
{
	expect("virtual call", result_of(virtual_call), 49);
	expect("function pointer", result_of(pointer_call), 42);
}
