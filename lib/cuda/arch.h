/* NVIDIA's archs: which code serves which, and which a link asks for. */
#pragma once

#include "link/backend.h"

/* An arch is "sm_90", "sm_90a" or "sm_100f", or "compute_90" to leave the link to the driver. */
unsigned cuda_fit(const struct code *code, const char *arch);
unsigned cuda_arch_number(const char *arch);
bool cuda_arch_is_virtual(const char *arch);

/* The -gencode value that compiles or links for the arch. */
const char *cuda_gencode(const char *arch);

bool cuda_asked_archs(struct device_link *device, struct args *out);
bool cuda_prune_archs(struct device_link *device, struct args *archs);

/* Whether some module has nothing better than LTO IR for the arch; or if `asked`, has any. */
bool cuda_needs_lto(const struct modules *modules, const char *arch, bool asked);
