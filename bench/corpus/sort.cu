// CUB's radix sort. Its kernels that do not depend on Particle are the same in every library.
#include "library.cuh"

#include <cub/device/device_radix_sort.cuh>

void lib0000::order(unsigned *keys, Particle *particles, int count, void *scratch,
                    unsigned long bytes)
{
	cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, keys + count, particles,
	                                particles + count, count);
}
