/* base_next() for clang, with kernels whose names have a hash of the folder. */
static __device__ int counter;

extern "C" __device__ int base_next()
{
	return counter += STEP;
}

static __global__ void advance(int *out)
{
	*out = base_next();
}

namespace
{
template <class T> __global__ void twice(T *out)
{
	*out *= 2;
}
} // namespace

extern "C" int base_run(void)
{
	int *out = 0, value = -1;

	cudaMalloc(&out, sizeof(int));
	advance<<<1, 1>>>(out);
	twice<<<1, 1>>>(out);
	if (cudaGetLastError() == cudaSuccess)
		cudaMemcpy(&value, out, sizeof(int), cudaMemcpyDeviceToHost);
	return value;
}
