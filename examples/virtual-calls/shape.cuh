#pragma once

struct Shape {
	__device__ virtual ~Shape();
	__device__ virtual int area() const = 0;
};

using Scale = int (*)(int);

// libsquare.a
__device__ Shape *new_square(int side);
extern __device__ Scale triple;

// libmeasure.a, which knows no shape and no scale
__device__ int area_of(const Shape &shape);
__device__ int scaled(Scale scale, int value);
