// Has no external symbol, so a program can hold any number of copies of its object.
#ifndef BALLAST
#define BALLAST 1
#endif

extern "C" void add_copy(int (*run)());

static __device__ int ballast[BALLAST] = { 40 };

static __global__ void copy_kernel(int *out)
{
	*out = ballast[threadIdx.x] += 2;
}

static int run()
{
	static int *out;
	int value = -1;

	cudaMalloc(&out, sizeof(int));
	copy_kernel<<<1, 1>>>(out);
	if (cudaGetLastError() == cudaSuccess)
		cudaMemcpy(&value, out, sizeof(int), cudaMemcpyDeviceToHost);
	return value;
}

__attribute__((constructor)) static void announce()
{
	add_copy(run);
}
