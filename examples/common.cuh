// What the CUDA examples share.
#pragma once
#include <cstdio>
#include <cstdlib>

inline void check(cudaError_t status)
{
	if (status != cudaSuccess) {
		std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
		std::exit(EXIT_FAILURE);
	}
}

// Runs a kernel in one thread, and returns what it stored.
inline int result_of(void (*kernel)(int *))
{
	int *out, result;

	check(cudaMalloc(&out, sizeof(int)));
	check(cudaMemset(out, 0, sizeof(int)));
	kernel<<<1, 1>>>(out);
	check(cudaGetLastError());
	check(cudaMemcpy(&result, out, sizeof(int), cudaMemcpyDeviceToHost));
	check(cudaFree(out));
	return result;
}

inline void expect(const char *what, int actual, int expected)
{
	std::printf("%s: %d (%s)\n", what, actual, actual == expected ? "right" : "WRONG");
	if (actual != expected)
		std::exit(EXIT_FAILURE);
}
