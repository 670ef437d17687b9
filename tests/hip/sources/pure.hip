// Device functions alone: the host side of this object defines and registers nothing.
#include "diamond.h"

__device__ int base(int x)
{
	return x + 1;
}
