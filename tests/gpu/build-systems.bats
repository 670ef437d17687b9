#!/usr/bin/env bats
# The build systems' examples give the right value on a GPU.
load ../helpers

setup() {
	isolate
	require_gpu
	ARCH=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | sed -n '1s/\.//p')
}

cmake_example() {
	cmake -S "$ROOT/examples/cmake" -B . -G Ninja -DCMAKE_CUDA_ARCHITECTURES="$ARCH" "$@"
	ninja
	run -0 ./app
	assert_output "diamond: 42"
}

@test "CMake, by the compiler variable alone, with static and then shared libraries" {
	cmake_example -DCMAKE_CUDA_COMPILER=rdcwrap
	cmake_example -DBUILD_SHARED_LIBS=ON
	assert_contains "$(readelf -d app)" libtop.so
}

@test "CMake, by the toolchain file, with shared libraries" {
	cmake_example --toolchain "$TEST_BIN/../share/rdcwrap/rdcwrap.cmake" -DBUILD_SHARED_LIBS=ON
}

@test "Make" {
	make -s -j"$(nproc)" -f "$ROOT/examples/make/Makefile" CXX=rdcwrap-c++ NVCCFLAGS=-arch=sm_"$ARCH"
	run -0 ./app
	assert_output "diamond: 42"
}
