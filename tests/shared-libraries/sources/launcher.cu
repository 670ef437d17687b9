/*
 * Launches base.cu's kernel from another file, and with BY_POINTER through its address. With OWN it
 * only takes that address, and launches a kernel of its own, which gives 7: directly, or with OWN=2
 * through a pointer. DIRECT or BY_POINTER then adds the first launch again. THEN is done in place
 * of fetching the result.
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

void (*volatile own_address)(int *) = own_kernel;
#endif

extern "C" int launcher_run(void)
{
	int *out = 0, value = -1;

	cudaMalloc(&out, sizeof(int));
#if OWN == 2
	own_address<<<1, 1>>>(out);
#elif OWN
	own_kernel<<<1, 1>>>(out);
#endif
#if defined(BY_POINTER)
	address<<<1, 1>>>(out);
#elif !defined(OWN) || defined(DIRECT)
	base_kernel<<<1, 1>>>(out);
#endif
#ifdef THEN
	THEN;
#else
	cudaMemcpy(&value, out, sizeof(int), cudaMemcpyDeviceToHost);
#endif
	return value;
}
