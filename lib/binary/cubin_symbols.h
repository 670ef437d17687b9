/* Reads a relocatable cubin's symbols, and what refers to what. */
#pragma once

#include "binary/gpu_code.h"

/* The symbols keep the indexes that they have in the file, and do not point into `bytes`. */
const char *cubin_symbols(struct span bytes, enum gpu_depth depth, struct gpu_code *out);
