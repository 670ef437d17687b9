#include "device.h"

#define ADDRESS(name) name,
__device__ Function function_table[] = { FUNCTIONS(ADDRESS) };
