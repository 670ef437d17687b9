/* How the CUDA runtime is told a launch's grid. cuda/launches.c says what can go wrong with that.
 */
#pragma once

#include "runtime/stop.h"

#define NO_CONFIGURATION 52 /* cudaErrorMissingConfiguration */

struct dimensions {
	unsigned x, y, z;
};
