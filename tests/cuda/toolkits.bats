#!/usr/bin/env bats
# Features whose other tests need an arch or an option that the older toolkits lack, or take too long.
# bats file_tags=toolkits
load ../shrink/shrink
load ../partition/partition
load ../shared-libraries/libraries

# Also links them as `whole`.
pair_for_two_archs() {
	mapfile -t flags < <(gencode sm_80 compute_80 sm_90)
	module base "${flags[@]}" && module left base "${flags[@]}" && main_calling left &&
		rdcwrap g++ main.o left.o base.o -o whole
}

@test "a shrunk program has the same code, in a format that the toolkit's oldest driver reads" {
	local format=lz4
	! cuda_at_least 13.0 || format=zstd
	pair_for_two_archs
	rdcwrap g++ --rdcwrap-shrink=fast main.o left.o base.o -o app
	assert_equal "$(entries app)" "sm_80:$format sm_90:$format"
	assert_equal "$(archs_in app __nv_relfatbin)" "compute_80 compute_80"
	assert_linked app sm_80,sm_90 left base
	assert_same_dump app whole elf
	rdcwrap g++ --rdcwrap-keep-archs=sm_90 main.o left.o base.o -o app
	assert_linked app sm_90 left base
}

@test "a split program has a part for each arch, and registers those that are installed" {
	pair_for_two_archs
	rdcwrap g++ --rdcwrap-split=per-arch main.o left.o base.o -o app
	assert_equal "$(parts app)" "sm_80.part sm_90.part"
	assert_same_device_code app whole
	keep_parts app sm_80
	assert_equal "$(offered app)" "sm_80 compute_80,sm_80 compute_80,sm_80"
}

@test "a program stops rather than run the code that a library had" {
	base_object && user_object left base && main_calling left
	library base
	link main.o left.o -lbase -o app
	run -0 ./app
	base_object -DSTATELESS
	library base
	run -127 ./app
	assert_output "libbase.so has changed since" relink
}

# refused_before_13 NAME: the link of left.o over libbase.so fails there, as it would lose NAME.
refused_before_13() {
	run link main.o left.o -lbase "${@:2}" -o app
	if cuda_at_least 13.0; then
		assert_equal "$status $output" "0 "
	else
		assert_refused app "libbase.so: its host code could no longer use $1" "-cudart shared"
	fi
}

# counter_library [FLAG...]: a libbase.so with a variable and no kernel. With RESET, host code sets it.
counter_library() {
	cat >counter.cu <<-'END'
		__device__ int counter;
		extern "C" __device__ int base_value() { return ++counter; }
		#ifdef RESET
		int reset(int to) { return cudaMemcpyToSymbol(counter, &to, sizeof(to)); }
		#endif
	END
	fixture base.o counter.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC "$@" && library base -s -Wl,--gc-sections
}

@test "before CUDA 13, a library's host code keeps its kernels and variables only with one runtime" {
	export RUNTIME=static
	module base && module left base && main_calling left
	library base
	refused_before_13 base_kernel
	RUNTIME=shared library base
	refused_before_13 base_kernel -l:libcudart_static.a
	RUNTIME=shared link main.o left.o -lbase -o app

	counter_library -DRESET
	refused_before_13 counter
	counter_library
	link main.o left.o -lbase -o app
	assert_contains "$(rdcwrap inspect app)" libbase.so
}

# stops_before_13: there the program no longer starts, and verify says why.
stops_before_13() {
	if cuda_at_least 13.0; then
		./app && rdcwrap verify app
	else
		run -127 ./app
		assert_output "libbase.so could not use the device code that it shares with ./app" "-cudart shared"
		run -1 rdcwrap verify app
		assert_output "a CUDA runtime each"
	fi
}

@test "so a program stops when its library comes back with its own runtime, or new host code that needs one" {
	module base && module left base && main_calling left
	RUNTIME=shared library base
	RUNTIME=shared link main.o left.o -lbase -o app
	./app
	RUNTIME=static library base
	stops_before_13

	export RUNTIME=static
	counter_library
	link main.o left.o -lbase -o app
	./app
	counter_library -DRESET
	stops_before_13
}

@test "a module that takes a kernel's address stays with the others that use pointers" {
	program apart 0 "function-pointer device-launch"
	rdcwrap g++ --rdcwrap-partition=finest m*.o -o app
	assert_images app "m0 m1 m2 m3"
}
