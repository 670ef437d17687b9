/* The options with which clang and hipcc compile for GPUs. */
#include "cmdline/options.h"

static const struct opt_spec specs[] = {
	/* Phases */
	{ "--cuda-device-only", "--offload-device-only", OPT_FLAG, ROLE_STOP },
	{ "--genco", NULL, OPT_FLAG, ROLE_STOP },
	{ "--emit-static-lib", NULL, OPT_FLAG, ROLE_ARCHIVE },
	{ "--short-version", NULL, OPT_FLAG, ROLE_QUERY },
	{ "--cxxflags", NULL, OPT_FLAG, ROLE_QUERY },
	{ "--ldflags", NULL, OPT_FLAG, ROLE_QUERY },

	/* Archs */
	{ "--offload-arch", "--cuda-gpu-arch", OPT_EQUALS, ROLE_ARCH },
	{ "--no-offload-arch", "--no-cuda-gpu-arch", OPT_EQUALS, ROLE_ARCH },
	{ "--amdgpu-target", NULL, OPT_EQUALS, ROLE_ARCH },

	/* The device link */
	{ "-fgpu-rdc", "-fcuda-rdc", OPT_FLAG, ROLE_OFFLOAD },
	{ "-fno-gpu-rdc", "-fno-cuda-rdc", OPT_FLAG, ROLE_OFFLOAD },
	{ "--hip-link", NULL, OPT_FLAG, ROLE_OFFLOAD },
	{ "--offload-link", NULL, OPT_FLAG, ROLE_OFFLOAD },
	{ "--offload-new-driver", NULL, OPT_FLAG, ROLE_OFFLOAD },
	{ "--no-offload-new-driver", NULL, OPT_FLAG, ROLE_OFFLOAD },
	{ "--offload-compress", NULL, OPT_FLAG, ROLE_OFFLOAD },
	{ "--no-offload-compress", NULL, OPT_FLAG, ROLE_OFFLOAD },
	{ "--offload-compression-level", NULL, OPT_EQUALS, ROLE_OFFLOAD },
	{ "-foffload-lto", NULL, OPT_FLAG | OPT_EQUALS, ROLE_OFFLOAD },
	{ "-fno-offload-lto", NULL, OPT_FLAG, ROLE_OFFLOAD },
	{ "-flto-partitions", NULL, OPT_EQUALS, ROLE_OFFLOAD },
	{ "-parallel-jobs", NULL, OPT_EQUALS, ROLE_OFFLOAD },
	{ "--offload-jobs", NULL, OPT_EQUALS, ROLE_OFFLOAD },
	{ "-Xoffload-linker", NULL, OPT_SEPARATE, ROLE_OFFLOAD },
	{ "-Xoffload-linker-amdgcn-amd-amdhsa", "-Xoffload-linker-amdgcn", OPT_SEPARATE,
	  ROLE_OFFLOAD },
	{ "-Xoffload-linker-nvptx64-nvidia-cuda", "-Xoffload-linker-nvptx64", OPT_SEPARATE,
	  ROLE_OFFLOAD },

	/* Code generation, which for AMD GPUs happens in the device link */
	{ "-mcode-object-version", "--amdhsa-code-object-version", OPT_EQUALS, ROLE_OFFLOAD },
	{ "-mcumode", "-mno-cumode", OPT_FLAG, ROLE_OFFLOAD },
	{ "-mtgsplit", "-mno-tgsplit", OPT_FLAG, ROLE_OFFLOAD },
	{ "-mwavefrontsize64", "-mno-wavefrontsize64", OPT_FLAG, ROLE_OFFLOAD },
	{ "-mamdgpu-", "-mno-amdgpu-", OPT_JOINED, ROLE_OFFLOAD },
	{ "-munsafe-fp-atomics", "-mno-unsafe-fp-atomics", OPT_FLAG, ROLE_OFFLOAD },
	{ "-mprintf-kind", NULL, OPT_EQUALS, ROLE_OFFLOAD },

	/* Installations */
	{ "--cuda-path", NULL, OPT_EQUALS, ROLE_OFFLOAD },
	{ "--rocm-path", NULL, OPT_EQUALS, ROLE_OFFLOAD },
	{ "--hip-path", NULL, OPT_EQUALS, ROLE_OFFLOAD },
	{ "--rocm-device-lib-path", "--hip-device-lib-path", OPT_EQUALS, ROLE_OFFLOAD },
	{ "--ptxas-path", NULL, OPT_EQUALS, ROLE_OFFLOAD },
	{ "-nogpuinc", "-nocudainc", OPT_FLAG, ROLE_OFFLOAD },
	{ "-nogpulib", "-nocudalib", OPT_FLAG, ROLE_OFFLOAD },
	{ "-nohipwrapperinc", NULL, OPT_FLAG, ROLE_OFFLOAD },
	{ "-no-hip-rt", NULL, OPT_FLAG, ROLE_OFFLOAD },
	{ "-frtlib-add-rpath", "--offload-add-rpath", OPT_FLAG, ROLE_OTHER },

	/* For one side of the compile */
	{ "-Xarch_device", NULL, OPT_SEPARATE, ROLE_OFFLOAD },
	{ "-Xarch_host", NULL, OPT_SEPARATE, ROLE_OFFLOAD },
	{ "-Xcuda-ptxas", NULL, OPT_SEPARATE, ROLE_OFFLOAD },
	{ "-Xcuda-fatbinary", NULL, OPT_SEPARATE, ROLE_OFFLOAD },
	{ "-cuid", NULL, OPT_EQUALS, ROLE_OFFLOAD },
	{ "-fuse-cuid", NULL, OPT_EQUALS, ROLE_OFFLOAD },

	/* The rest, by family */
	{ "-fgpu-", "-fno-gpu-", OPT_JOINED, ROLE_OFFLOAD },
	{ "-fhip-", "-fno-hip-", OPT_JOINED, ROLE_OFFLOAD },
	{ "-fcuda-", "-fno-cuda-", OPT_JOINED, ROLE_OFFLOAD },
	{ "--offload", "--no-offload", OPT_FAMILY, ROLE_OFFLOAD },
	{ "--cuda-", "--no-cuda-", OPT_FAMILY, ROLE_OFFLOAD },
	{ "--gpu-", "--no-gpu-", OPT_FAMILY, ROLE_OFFLOAD },
	{ "--hip", NULL, OPT_FAMILY, ROLE_OFFLOAD },
};

const struct opt_table offload_options = { DIALECT_OFFLOAD, specs, COUNT(specs) };
