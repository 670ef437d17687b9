// CUB's reduction and scan, with operators that call into another file.
#include "library.cuh"

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

namespace lib0000
{
struct MostEnergy {
	__device__ Particle operator()(const Particle &a, const Particle &b) const
	{
		return energy(a) < energy(b) ? b : a;
	}
};

struct Sum {
	__device__ float operator()(float a, float b) const
	{
		return a + b;
	}
};

void total(Particle *particles, float *sums, int count, void *scratch, unsigned long bytes)
{
	cub::DeviceReduce::Reduce(scratch, bytes, particles, particles + count, count, MostEnergy{},
	                          Particle{});
	cub::DeviceScan::InclusiveScan(scratch, bytes, sums, sums + count, Sum{}, count);
}
} // namespace lib0000
