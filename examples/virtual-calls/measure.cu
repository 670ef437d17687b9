#include "shape.cuh"

__device__ Shape::~Shape()
{
}

__device__ int area_of(const Shape &shape)
{
	return shape.area();
}

__device__ int scaled(Scale scale, int value)
{
	return scale(value);
}
