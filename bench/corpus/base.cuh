// The one library that all the others call into.
#pragma once

namespace base
{
extern __device__ unsigned evaluations;

__device__ unsigned mix(unsigned state);
__device__ double bessel(int order, double x);
} // namespace base
