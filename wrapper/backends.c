#include "cuda/cuda.h"

const struct backend *const backends[] = { &cuda_backend, NULL };
