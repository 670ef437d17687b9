#include "diamond.h"

#ifdef WEAK
__device__ __attribute__((weak)) int base(int x)
{
	return x + 1111;
}
#else
__device__ int base(int x)
{
	return x + 2222;
}

// A link that loaded this host code would fail.
void nowhere();

void unused()
{
	nowhere();
}
#endif
