/* For the two checks on launches. cuda/launches.c says what can go wrong with one. */
#pragma once

#include "runtime/stop.h"

#define NO_CONFIGURATION 52 /* cudaErrorMissingConfiguration */

struct dimensions {
	unsigned x, y, z;
};
