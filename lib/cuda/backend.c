#include "cuda/arch.h"
#include "cuda/compile.h"
#include "cuda/cuda.h"
#include "cuda/device_link.h"
#include "cuda/registration.h"
#include "cuda/runtime.h"
#include "cuda/scan.h"
#include "cuda/symbols.h"

const struct backend cuda_backend = {
	.name = "cuda",
	.compiles = cuda_compiles,
	.compile_command = cuda_compile_command,
	.scan = cuda_scan,
	.fit = cuda_fit,
	.read_symbols = cuda_read_symbols,
	.is_builtin = cuda_is_builtin,
	.hash = cuda_hash,
	.asked_archs = cuda_asked_archs,
	.prune_archs = cuda_prune_archs,
	.find_missing = cuda_find_missing,
	.supersede = cuda_supersede,
	.links_across_libraries = true,
	.plan_device_link = cuda_plan_device_link,
	.add_runtime = cuda_add_runtime,
	.verify = cuda_verify,
	.sections = CUDA_IMAGE_SECTION " " CUDA_MODULE_SECTION,
};
