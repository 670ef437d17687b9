/*
 * RUN() adds 10 to a template's variable that starts as VALUE, and returns what a kernel then
 * reads. BY_HELPER has an inline function name the variable, BY_STATIC a static one that it calls,
 * and BY_TEMPLATE makes the kernel a template.
 */
template <class T> __device__ T limit = VALUE;

#ifdef BY_STATIC
static __attribute__((noinline)) const void *look()
{
	return &limit<int>;
}
#else
#define look() &limit<T>
#endif

#if defined(BY_HELPER) || defined(BY_STATIC)
template <class T> __attribute__((noinline)) const void *place()
{
	return look();
}
#define PLACE place<int>()
#else
#define PLACE ((const void *)&limit<int>)
#endif

#ifdef BY_TEMPLATE
template <class T> __global__ void read_limit(T *out)
#define READER read_limit<int>
#else
#define READER read_limit
static __global__ void READER(int *out)
#endif
{
	*out = limit<int>;
}

extern "C" int RUN(void)
{
	int *out = 0, value = -1;

	cudaMalloc(&out, sizeof(int));
	cudaMemcpyFromSymbol(&value, PLACE, sizeof(int));
	value += 10;
	cudaMemcpyToSymbol(PLACE, &value, sizeof(int));
	READER<<<1, 1>>>(out);
	cudaMemcpy(&value, out, sizeof(int), cudaMemcpyDeviceToHost);
	return value;
}
