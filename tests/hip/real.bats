#!/usr/bin/env bats
# With HIP's real headers, device libraries and runtime. No test has an AMD GPU, so the programs
# run twice: as they are, up to the runtime's "no device", and under the checker.

load hip

setup() {
	hip_setup
	unset LIBRARY_PATH
	use_archs gfx90a:xnack+
}

@test "hipcc builds a program over a static device library" {
	rdcwrap-hipcc "${ARCHS[@]}" -fgpu-rdc -c "$SOURCES/base.hip"
	ar rc libbase.a base.o
	main_calling run_left
	rdcwrap-hipcc "${ARCHS[@]}" -fgpu-rdc main.o -L. -lbase "$SOURCES/left.hip" -o app
	assert_contains "$(ldd app)" "/libamdhip64.so.5"
	./app
	check ./app
	assert_output "launch left_kernel" "variable seed = 7"
}

@test "the RCCL-shaped example gives plain g++ a static library, on the new driver" {
	local example=$ROOT/examples/rccl-shaped tools
	tools=$(provisioned tools)
	export RDCWRAP_HIP_COMPILER=clang++-22
	cmake -S "$example" -B build -DCMAKE_CXX_COMPILER=rdcwrap-clang++ -DTYPES=int \
		-DGPU_TARGETS="$EXPECT_ARCHS" -DCMAKE_CXX_FLAGS="--offload-new-driver --rocm-path=/usr \
--rocm-device-lib-path=$tools/lib/amdgcn/bitcode -D__AMDGCN_WAVEFRONT_SIZE=64"
	cmake --build build
	g++ -I"$example/include" "$example/consumer.cpp" build/libminicoll.a -lamdhip64 -o consumer
	run -0 ./consumer
	[[ $output == *"not run: hipError"* || $output == "11 22 33 44" ]]
	check ./consumer
	assert_output "kernel minicoll_kernel"
}
