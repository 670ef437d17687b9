/* Reads PTX text, as far as it matters to a link. */
#pragma once

#include "binary/gpu_code.h"

struct gpu_code ptx_parse(struct span text, enum gpu_depth depth);
