#!/usr/bin/env bats
# clang as the CUDA compiler.

load ../helpers
load cuda
load ../shared-libraries/libraries

setup() {
	isolate
	use_clang_cuda
}

clang_diamond() {
	clang_module base "$@" && clang_module left base "$@" && clang_module right base "$@" &&
		clang_module top left right "$@" && main_calling top && archive_each top left right base
}

@test "plain g++ leaves the new driver's device code out, and rdcwrap links it" {
	clang_diamond
	plain_link main.o lib{top,left,right,base}.a -o plain
	refute_contains "$(readelf -SW plain)" .nv_fatbin
	run -0 rdcwrap --rdcwrap-explain g++ main.o lib{top,left,right,base}.a -o app
	refute_output amdhip "the hip archs"
	assert_linked app sm_90 top left right base
}

@test "both drivers of clang 19 and 22 link, also under clang itself" {
	local driver
	use_cuda 12.9 # clang 19 cannot run a later fatbinary
	use_clang_cuda
	for CLANG in clang++-19 clang++-22; do
		for driver in --offload-new-driver --no-offload-new-driver; do
			clang_diamond $driver
			rdcwrap $CLANG $driver -fgpu-rdc --offload-link main.o lib{top,left,right,base}.a -o app
			assert_linked app sm_90 top left right base
		done
	done
}

@test "an object is marked for control-flow protection only if its own code has it" {
	clang_module base -Xarch_host -fcf-protection && clang_module left base
	assert_equal "$(unprotected rdcwrap g++ -shared left.o base.o -o lib.so)" left.o
}

@test "clang's and nvcc's modules call each other" {
	module base && clang_module left base && clang_module right base --no-offload-new-driver
	module top left right && main_calling top && archive_each top left right base
	rdcwrap g++ main.o lib{top,left,right,base}.a -o app
	assert_linked app sm_90 top left right base
}

@test "a partial link of clang's modules is linked whole" {
	clang_diamond
	ld -r left.o right.o base.o -o all.o
	rdcwrap g++ -Wl,--gc-sections main.o top.o all.o -o app
	assert_linked app sm_90 top left right base
}

@test "CUDA sources given to clang stay with clang" {
	module_source base && module_source left base && main_calling left
	stub_tool nvcc '[[ $* != *.cu* ]] || exit 1; exec "$REAL" "$@"'
	rdcwrap clang++-22 "${CLANG_CUDA[@]}" -include "$ROOT/tests/hip/sources/cuda-lite.h" -fgpu-rdc \
		main.o -x cuda left.cu base.cu -o app
	assert_linked app sm_90 left base
	assert_contains "$(readelf -p .comment app)" "clang version 22"
}

@test "CUDA code as bitcode is left to clang, and refused under another driver" {
	clang_module base -foffload-lto && clang_module left base -foffload-lto && main_calling left
	run -1 rdcwrap g++ main.o left.o base.o -o app
	assert_output "left.o: it holds CUDA code as LLVM bitcode"
	rdcwrap clang++-22 "${CLANG_CUDA[0]}" -w main.o left.o base.o -L"$(cuda_library_dir)" -lcudart_static -o app
	run -0 registrations app
	assert_output "kernel left_kernel sm_90"
}

# clang_base FOLDER STEP FLAG...: base.o, from a copy of clang.cu in that folder.
clang_base() {
	mkdir -p "$1" && cp "$SOURCES/clang.cu" "$1" &&
		clang++-22 "${CLANG_CUDA[@]}" -include "$ROOT/tests/hip/sources/cuda-lite.h" -fgpu-rdc -fPIC -O2 \
			-DSTEP="$2" "${@:3}" -c "$1/clang.cu" -o base.o
}

@test "a library with static kernels serves its program when it is built in another folder" {
	local driver before
	user_object left base && main_calling left base
	for driver in --offload-new-driver --no-offload-new-driver; do
		clang_base first 1 $driver && library base
		link main.o left.o -lbase -o app
		before=$(registrations app)
		assert_contains "$before" "kernel _ZL7advancePi__intern__"

		clang_base second 1 $driver && library base
		assert_equal "$(registrations app)" "$before"

		clang_base second 2 $driver && library base
		run -127 ./app
		assert_output "libbase.so has changed since"
	done
}

@test "two libraries whose copies of a module have one id and two hashes each register their own" {
	main_calling left right && user_object left base && user_object right base
	clang_base . 1 --no-offload-new-driver && library left base.o
	clang_base . 1 --no-offload-new-driver -DUNUSED && library right base.o
	g++ main.o -L. -lleft -lright "-Wl,-rpath,$PWD" -o app
	run -0 registrations app
	assert_equal "$(grep -c '^image lib' <<<"$output")" 2
}
