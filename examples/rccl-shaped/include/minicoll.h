#pragma once

#include <cstddef>

// Runs a function such as "all_reduce_sum_int" in place, over `ranks` rows of `count` elements
// in host memory. Returns null, or what went wrong.
__attribute__((visibility("default"))) const char *
minicoll_run(const char *function, void *rows, std::size_t bytes, int ranks, int count);
