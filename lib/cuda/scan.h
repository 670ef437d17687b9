/* Finds CUDA's modules, images and device links in objects, libraries and programs. */
#pragma once

#include "input/loader.h"

/* Each code's `detail` is its struct fatbin_entry. */
const char *cuda_scan(const struct backend *self, struct object *object, enum scan_depth depth);
