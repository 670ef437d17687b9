#!/usr/bin/env bats
# Standing in for hipcc and clang, and describing what they made.

load hip

LITE=(-nogpuinc -nogpulib --offload-arch=gfx90a)

@test "a line that compiles and links does one device link" {
	case_() {
		main_calling run_left
		use_archs gfx90a
		run -0 rdcwrap "${HIPCXX[@]}" "${LITE[@]}" -fgpu-rdc -Werror -L"$CHECKER" main.o \
			"$SOURCES"/{left,pure}.hip -o app
		check ./app
		assert_output "launch left_kernel"
	}
	with_toolchains case_ hipcc 19-old 22-new
}

@test "whole-program code needs no device link, and gets its runtime" {
	use_archs gfx90a
	main_calling run_kinds
	rdcwrap clang++-22 "${LITE[@]}" -c "$SOURCES/kinds.hip"
	run -0 rdcwrap --rdcwrap-explain g++ main.o kinds.o -o app
	refute_output "device link for"
	check ./app
}

@test "each role runs its compiler" {
	ln -s /usr/lib/llvm-22/bin/clang++ "$STUBS/amdclang++"
	assert_equal "$(rdcwrap-amdclang++ --version)" "$(amdclang++ --version)"
	assert_equal "$(rdcwrap-hipcc --short-version)" "$(hipcc --short-version)"
	assert_equal "$(RDCWRAP_HIP_COMPILER=clang++-19 rdcwrap-clang++ --version)" "$(clang++-19 --version)"
}

@test "the compiler gets the line as it is, with -fPIC" {
	run -0 rdcwrap --rdcwrap-dry-run clang++-22 -flto -x hip a.cpp -c
	assert_equal "$output" "/usr/bin/clang++-22 -flto -x hip a.cpp -c -fPIC"
	run -0 rdcwrap-hipcc --rdcwrap-dry-run a.cpp -c
	assert_equal "$output" "/usr/bin/hipcc a.cpp -c -fPIC"
	run -0 rdcwrap-hipcc --rdcwrap-dry-run --rdcwrap-pic=off a.cpp -c
	assert_equal "$output" "/usr/bin/hipcc a.cpp -c"
}

@test "on a mixed line, only HIP sources go to the HIP compiler" {
	use_archs gfx90a
	RDCWRAP_HIP_COMPILER=clang++-19 rdcwrap "${LITE[@]}" -fgpu-rdc -DFIRST=run_left \
		"$SOURCES"/{main.c,left.hip,pure.hip} -o app
	check ./app
	assert_contains "$(readelf -p .comment app)" "clang version 19" GCC
}

@test "-parallel-jobs compiles on upstream clang" {
	run ! clang++-22 "${LITE[@]}" -parallel-jobs=12 -fgpu-rdc -c "$SOURCES/pure.hip"
	rdcwrap clang++-22 "${LITE[@]}" -parallel-jobs=12 -fgpu-rdc -c "$SOURCES/pure.hip"
	[ -s pure.o ]
}

@test "the manifest has each -fgpu-rdc object, also when only hipcc's environment says so" {
	rdcwrap clang++-22 "${LITE[@]}" -fgpu-rdc -c "$SOURCES/pure.hip"
	HIPCC_COMPILE_FLAGS_APPEND=-fgpu-rdc rdcwrap-hipcc "${LITE[@]}" -c "$SOURCES/base.hip"
	run -0 rdcwrap manifest
	assert_output pure.o base.o gfx90a
}

@test "inspect shows modules and device links" {
	case_() {
		diamond
		run -0 rdcwrap inspect libbase.a
		assert_output "hip module" base.o gfx1030 gfx90a
		rdcwrap g++ main.o lib{top,left,right,base}.a -o app
		run -0 rdcwrap inspect app
		assert_output "device link" gfx1030 gfx90a
	}
	with_toolchains case_ hipcc 22-new
}

@test "hipcc for NVIDIA's platform is left to itself" {
	compile pure
	HIP_PLATFORM=nvidia run -0 rdcwrap-hipcc --rdcwrap-dry-run pure.o -o app
	assert_equal "$output" "/usr/bin/hipcc pure.o -o app"
}
