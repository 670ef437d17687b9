#include "shape.cuh"

struct Square : Shape {
	int side;

	__device__ explicit Square(int side) : side(side)
	{
	}

	__device__ int area() const override
	{
		return side * side;
	}
};

__device__ Shape *new_square(int side)
{
	return new Square(side);
}

static __device__ int times_three(int value)
{
	return 3 * value;
}

__device__ Scale triple = times_three;
