#include "hip/arch.h"
#include "hip/compile.h"
#include "hip/device_link.h"
#include "hip/exports.h"
#include "hip/hip.h"
#include "hip/host_link.h"
#include "hip/registration.h"
#include "hip/scan.h"

/* clang links its device libraries into each module as it compiles it. */
static bool is_builtin(const char *symbol)
{
	(void)symbol;
	return false;
}

const struct backend hip_backend = {
	.name = "hip",
	.compiles = hip_compiles,
	.compile_command = hip_compile_command,
	.scan = hip_scan,
	.fit = hip_fit,
	.read_symbols = hip_read_symbols,
	.is_builtin = is_builtin,
	.prepare = hip_prepare,
	.asked_archs = hip_asked_archs,
	.prune_archs = hip_settle_features,
	.locate = exports_locate,
	.plan_device_link = hip_plan_device_link,
	.add_runtime = hip_add_runtime,
	.verify = hip_verify,
	.sections = HIP_IMAGE_SECTION,
};
