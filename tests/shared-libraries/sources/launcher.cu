/*
 * Launches base.cu's kernel from another file, and with BY_POINTER through its address. With OWN it
 * only takes that address, and launches a kernel of its own, which gives 7, unless DIRECT adds the
 * first launch again.
 */
extern "C" __global__ void base_kernel(int *out);

#if defined(BY_POINTER) || defined(OWN)
void (*volatile address)(int *) = base_kernel;
#endif

#ifdef OWN
static __global__ void own_kernel(int *out)
{
	*out = 7;
}
#endif

extern "C" int launcher_run(void)
{
	int *out = 0, value = -1;

	cudaMalloc(&out, sizeof(int));
#ifdef OWN
	own_kernel<<<1, 1>>>(out);
#endif
#if defined(BY_POINTER)
	address<<<1, 1>>>(out);
#elif !defined(OWN) || defined(DIRECT)
	base_kernel<<<1, 1>>>(out);
#endif
	cudaMemcpy(&value, out, sizeof(int), cudaMemcpyDeviceToHost);
	return value;
}
