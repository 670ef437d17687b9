/*
 * RUN() adds 10 to a template's variable that starts as VALUE, and returns what a kernel then
 * reads. Each macro that starts with BY_ has it reach the variable through some code that is
 * exported as weak. With OTHER_KERNEL there is such code too, which differs but leaves the variable
 * alone.
 */
template <class T> __device__ T limit = VALUE;

#define OUT_OF_LINE __attribute__((noinline))

#if defined(BY_HELPER)
template <class T> OUT_OF_LINE const void *place()
{
	return &limit<T>;
}
#elif defined(BY_STATIC)
static OUT_OF_LINE const void *look()
{
	return &limit<int>;
}

template <class T> OUT_OF_LINE const void *place()
{
	return look();
}
#elif defined(BY_TABLE)
template <class T> OUT_OF_LINE const void *place()
{
	static const void *volatile table[] = { &limit<T> };

	return table[0];
}
#else
template <class T> struct Finder {
#ifdef BY_CONSTRUCTOR
	const void *found;
	OUT_OF_LINE Finder() : found(&limit<T>)
	{
	}
#elif defined(BY_VIRTUAL)
	virtual const void *find()
	{
		return &limit<T>;
	}
#endif
};

struct Derived : Finder<int> {
	__attribute__((always_inline)) Derived()
	{
	}
};

template <class T> static const void *place()
{
#ifdef BY_CONSTRUCTOR
	return Derived().found;
#elif defined(BY_VIRTUAL)
	return (new Finder<T>)->find();
#else
	return &limit<T>;
#endif
}
#endif

#if defined(BY_TEMPLATE) || defined(BY_LAUNCHER)
template <class T> __global__ void read_limit(T *out)
#else
static __global__ void read_limit(int *out)
#endif
{
	*out = limit<int>;
}

#ifdef BY_LAUNCHER
template <class T> OUT_OF_LINE void launch(T *out)
#else
static void launch(int *out)
#endif
{
	read_limit<<<1, 1>>>(out);
}

#ifdef OTHER_KERNEL
template <class T> __global__ void fill(T *out)
{
	*out = VALUE;
}

template __global__ void fill(int *);
#endif

extern "C" __attribute__((visibility("default"))) int RUN(void)
{
	int *out = 0, value = -1;

	cudaMalloc(&out, sizeof(int));
	cudaMemcpyFromSymbol(&value, place<int>(), sizeof(int));
	value += 10;
	cudaMemcpyToSymbol(place<int>(), &value, sizeof(int));
	launch(out);
	cudaMemcpy(&value, out, sizeof(int), cudaMemcpyDeviceToHost);
	return value;
}
