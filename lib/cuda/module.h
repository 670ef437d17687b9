/* The parts of a CUDA module: its id, its code, and its lists of what host code uses. */
#pragma once

#include "binary/fatbin.h"
#include "input/object.h"

/* The entries of the kinds that rdcwrap knows. */
struct codes cuda_codes_of(const struct fatbin *fatbin);

/* Gives a copy of a module other code: a fat binary with these entries. */
void cuda_set_entries(struct module *module, const struct pieces *entries);

/* Whether the id is that of cudadevrt's module. */
bool cuda_is_runtime_id(const char *id);

/* Whether it is one that a compiler made, rather than nvlink from a file's name. */
bool cuda_is_source_id(const char *id);

/* Whether it is one that clang compiled. */
bool cuda_is_clang_id(const char *id);

/* The name of the source file, if the id tells that; else NULL. */
const char *cuda_source_in_id(const char *id);

/*
 * The sections in which the compiler lists the kernels and variables that host code uses. nvlink
 * drops the others, so these are input to a device link as much as the code is.
 */
#define CUDA_HOST_INFO ".nvHRKI .nvHRKE .nvHRDI .nvHRDE .nvHRCI .nvHRCE"

struct host_info {
	struct elf_section sections[6];
	size_t count;
};

struct host_info cuda_host_info(const struct module *module);
const char *cuda_hash(const struct module *module);
