// A diamond of device calls: top calls left and right, and both of those call base.
#pragma once

#if __has_include(<__clang_hip_runtime_wrapper.h>) && defined(__device__)
#include <hip/hip_runtime.h>
#else
// All that clang needs under -nogpuinc, which compiles twenty times faster than the real headers.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((managed))
struct dim3 {
	unsigned x, y, z;
	dim3(unsigned x = 1) : x(x), y(1), z(1)
	{
	}
};
typedef struct ihipStream_t *hipStream_t;
extern "C" int __hipPushCallConfiguration(dim3, dim3, unsigned long = 0, hipStream_t = 0);
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, hipStream_t);
#endif

__device__ int base(int x);
__device__ int left(int x);
__device__ int right(int x);
