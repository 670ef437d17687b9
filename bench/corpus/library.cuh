// One library of the corpus. The others are copies of it, with other digits in its name.
#pragma once

#include "base.cuh"

namespace lib0000
{
struct Particle {
	float position[3], mass;
};

// model.cu
__device__ float energy(const Particle &particle);
__device__ double response(int material, double x);

// Host entries: one for each of the other files.
void smooth(void *grid, void *result, int size);
void order(unsigned *keys, Particle *particles, int count, void *scratch, unsigned long bytes);
void total(Particle *particles, float *sums, int count, void *scratch, unsigned long bytes);
} // namespace lib0000
