#include "diamond.h"

#ifndef SEED
#define SEED 7
#endif

__device__ int seed = SEED;

__device__ int base(int x)
{
	return x + seed;
}
