/* The options with which clang and hipcc compile for GPUs. */
#include "cmdline/options.h"

static const struct opt_spec specs[] = {
	{ "--offload-arch", "--cuda-gpu-arch", OPT_EQUALS, ROLE_ARCH },
	{ "--no-offload-arch", "--no-cuda-gpu-arch", OPT_EQUALS, ROLE_ARCH },
	{ "--amdgpu-target", NULL, OPT_EQUALS, ROLE_ARCH },
	{ "-fgpu-rdc", "-fcuda-rdc", OPT_FLAG, ROLE_OFFLOAD },
	{ "-fno-gpu-rdc", "-fno-cuda-rdc", OPT_FLAG, ROLE_OFFLOAD },
	{ "--hip-link", NULL, OPT_FLAG, ROLE_OFFLOAD },
	{ "--offload-link", NULL, OPT_FLAG, ROLE_OFFLOAD },
	{ "--offload-new-driver", NULL, OPT_FLAG, ROLE_OFFLOAD },
	{ "--no-offload-new-driver", NULL, OPT_FLAG, ROLE_OFFLOAD },
	{ "--offload-compress", NULL, OPT_FLAG, ROLE_OFFLOAD },
	{ "-nogpuinc", "-nocudainc", OPT_FLAG, ROLE_OFFLOAD },
	{ "-nogpulib", "-nocudalib", OPT_FLAG, ROLE_OFFLOAD },
	{ "-no-hip-rt", NULL, OPT_FLAG, ROLE_OFFLOAD },
	{ "--cuda-path", NULL, OPT_EQUALS, ROLE_OFFLOAD },
	{ "--rocm-path", NULL, OPT_EQUALS, ROLE_OFFLOAD },
	{ "--hip-path", NULL, OPT_EQUALS, ROLE_OFFLOAD },
	{ "--rocm-device-lib-path", NULL, OPT_EQUALS, ROLE_OFFLOAD },
	{ "-parallel-jobs", NULL, OPT_EQUALS, ROLE_OFFLOAD },
	{ "-Xoffload-linker", NULL, OPT_SEPARATE, ROLE_OFFLOAD },
	{ "-Xarch_device", NULL, OPT_SEPARATE, ROLE_OFFLOAD },
	{ "-Xarch_host", NULL, OPT_SEPARATE, ROLE_OFFLOAD },
	{ "-Xcuda-ptxas", NULL, OPT_SEPARATE, ROLE_OFFLOAD },
	{ "-Xcuda-fatbinary", NULL, OPT_SEPARATE, ROLE_OFFLOAD },
	{ "--cuda-device-only", "--offload-device-only", OPT_FLAG, ROLE_STOP },
	{ "--genco", NULL, OPT_FLAG, ROLE_STOP },
	{ "--emit-static-lib", NULL, OPT_FLAG, ROLE_ARCHIVE },
};

const struct opt_table offload_options = { DIALECT_OFFLOAD, specs, COUNT(specs) };
