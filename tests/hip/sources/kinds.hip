// The other kinds of thing that get registered.
#include "diamond.h"

#ifndef STORAGE
#define STORAGE
#endif

STORAGE __managed__ int shared_count = 11;

template <class T> __global__ void fill(T *out)
{
	*out = shared_count;
}

static __global__ void hidden(int *out)
{
	*out = 1;
}

extern "C" void run_kinds()
{
	fill<int><<<1, 1>>>(nullptr);
	hidden<<<1, 1>>>(nullptr);
}
