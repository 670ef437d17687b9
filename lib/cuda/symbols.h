/* The device symbols of a CUDA module. */
#pragma once

#include "binary/gpu_code.h"
#include "input/object.h"

/* How the name of a function's static variable starts. */
#define CUDA_IN_FUNCTION "_ZZ"

/* Reads machine code or PTX. Returns NULL or a fault. */
const char *cuda_read_code(const struct code *code, enum gpu_depth depth, struct gpu_code *out);

/* Appends to the lists in `out`. Returns NULL or a fault. */
const char *cuda_read_symbols(const struct module *module, const struct code *code,
                              struct device_symbols *out);

/* The kernels and variables that the module's host code may register by name. */
struct args cuda_registered_names(const struct device_symbols *symbols);

/* Whether the variable is one that the compiler or CCCL made, and that never changes. */
bool cuda_is_constant(const struct gpu_symbol *variable);

/* Whether it is a variable other than those and virtual tables. */
bool cuda_may_change(const struct gpu_symbol *symbol);

/* Those of the names that the module defines weakly, as it does templates. */
struct args cuda_weak_among(const struct device_symbols *symbols, const struct args *names);
