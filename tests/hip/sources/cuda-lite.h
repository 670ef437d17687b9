// All that clang needs to compile the tests' CUDA modules under -nogpuinc.
#pragma once

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))

struct dim3 {
	unsigned x, y, z;
	dim3(unsigned x = 1) : x(x), y(1), z(1)
	{
	}
};

enum {
	cudaSuccess = 0,
	cudaMemcpyDeviceToHost = 2
};

extern "C" {
int __cudaPushCallConfiguration(dim3, dim3, unsigned long = 0, void * = 0);
int cudaLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
int cudaMalloc(int **, unsigned long);
int cudaMemcpy(void *, const void *, unsigned long, int);
int cudaGetLastError();
}
