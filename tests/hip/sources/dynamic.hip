#include "diamond.h"

extern __attribute__((shared)) int buffer[];

extern "C" __global__ void dynamic_kernel(int *out)
{
	*out = buffer[*out];
}
