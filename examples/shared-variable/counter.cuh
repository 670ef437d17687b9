#pragma once

extern __device__ int counter;

// Launches the library's own kernel.
void counter_add(int amount);
