// Device functions, virtual calls and variables, which the library's kernels use.
#include "library.cuh"

namespace lib0000
{
__device__ float field[3] = { 0, 0, -9.81F };

struct Material {
	__device__ virtual double respond(double x) const = 0;
};

template <int Order> struct Resonant : Material {
	__device__ double respond(double x) const override
	{
		return base::bessel(Order, x) / (1 + Order * x * x);
	}
};

__device__ float energy(const Particle &particle)
{
	float sum = 0;

	for (int axis = 0; axis < 3; axis++)
		sum -= particle.mass * field[axis] * particle.position[axis];
	return sum;
}

__device__ double response(int material, double x)
{
	Resonant<0> soft;
	Resonant<1> firm;
	Resonant<2> hard;
	const Material *materials[] = { &soft, &firm, &hard };

	return materials[base::mix(material) % 3]->respond(x);
}
} // namespace lib0000
