#include "cuda/cuda.h"
#include "hip/hip.h"

/* clang's CUDA objects are rewritten by the first, for the second to find. */
const struct backend *const backends[] = { &clang_cuda_backend, &cuda_backend, &hip_backend, NULL };
