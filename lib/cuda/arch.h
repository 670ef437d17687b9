/* NVIDIA's archs: which code serves which, and which a link asks for. */
#pragma once

#include "input/link.h"

/* From this arch on, nvlink makes the machine code anew rather than copy it. */
#define CUDA_FIRST_REMADE_ARCH 100

/* An arch is "sm_90", "sm_90a" or "sm_100f", or "compute_90" to leave the link to the driver. */
unsigned cuda_fit(const struct code *code, const char *arch);
unsigned cuda_arch_number(const char *arch);
bool cuda_arch_is_virtual(const char *arch);

/* The arch that a user means by "90", "9.0" or "sm_90", or NULL if it is not NVIDIA's. */
const char *cuda_arch_named(const char *name);

/* The -gencode value that compiles or links for the arch. */
const char *cuda_gencode(const char *arch);

bool cuda_asked_archs(const struct link *link, struct args *out);
bool cuda_prune_archs(const struct link *link, const struct modules *modules, struct args *archs);

/* The LTO IR that a link for the arch would take, or NULL. */
const struct code *cuda_ir_for(const struct module *module, const char *arch);

/* Whether the module has neither machine code nor PTX for the arch of that IR. */
bool cuda_ir_stands_alone(const struct module *module, const struct code *ir);

/*
 * Whether to link the arch from LTO IR: if the line asks, or a module has nothing else. IR is also
 * preferred where an earlier link used it, and to PTX on a host driver's line, unless the modules
 * differ in options that LTO makes one.
 */
bool cuda_needs_lto(const struct link *link, const struct modules *modules, const char *arch,
                    bool inherited);
