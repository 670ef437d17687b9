# The ROCm lines of XLA and TensorFlow, with gcc as the host compiler.

load ../hip/hip

# For gcc, as their toolchain's are; the HIP compiler gets them too.
TOOLCHAIN_FLAGS=(-U_FORTIFY_SOURCE -Wall -Werror -Wno-free-nonheap-object -fno-omit-frame-pointer
	-O2 -fPIC -fno-canonical-system-headers -DTENSORFLOW_USE_ROCM=1 -D__HIP_PLATFORM_AMD__
	'-isystem external/include')

@test "-x rocm goes to HIPCC_PATH, with the runtime's header and denormals flushed" {
	echo '__global__ void scale(float *p) { p[threadIdx.x] *= p[0]; }' >k.cu.cc
	export HIPCC_PATH=clang++-19 ROCM_PATH=/usr
	local flags=(-x rocm --offload-arch=gfx90a "${TOOLCHAIN_FLAGS[@]}"
		--rocm-device-lib-path="/usr/lib/$(gcc -dumpmachine)/amdgcn/bitcode")
	rdcwrap-cc "${flags[@]}" -MD -MF k.d -c k.cu.cc -o k.o
	assert_contains "$(cat k.d)" hip/hip_runtime.h
	assert_contains "$(readelf -WS -p .comment k.o)" .hip_fatbin "clang version 19"
	rdcwrap-cc "${flags[@]}" --cuda-device-only -S k.cu.cc -o k.s
	assert_contains "$(cat k.s)" "float_denorm_mode_32 0"
}

@test "relocatable ROCm objects link from a parameter file, with CUDA's archs about" {
	local name
	export HIPCC_PATH=clang++-22
	for name in top left right base; do
		rdcwrap-cc -x rocm "${ARCHS[@]}" --offload-arch=sm_90 --cuda-include-ptx=sm_90 \
			"${TOOLCHAIN_FLAGS[@]}" -nohipinc -nogpulib -fgpu-rdc -c "$SOURCES/$name.hip" -o $name.o
		ar rcsD lib$name.lo $name.o
		printf '%s\n' -Wl,-whole-archive lib$name.lo -Wl,-no-whole-archive >>app.params
	done
	main_calling run_top
	rdcwrap-cc -pass-exit-codes main.o @app.params -o app
	check_diamond ./app
}

@test "a HIP compile and link give the same bytes from any directory" {
	local root out=bazel-out/k8-opt/bin
	main_calling run_base
	for root in one two/deeper; do
		mkdir -p $root/$out
		ln -s "$SOURCES"/{base.hip,diamond.h} "$PWD/main.o" $root
		env -C $root PWD=/proc/self/cwd HIPCC_PATH=clang++-19 rdcwrap-cc -x rocm -g -fPIC -fgpu-rdc \
			--offload-arch=gfx90a -nogpuinc -nogpulib -c base.hip -o $out/base.o
		env -C $root PWD=/proc/self/cwd rdcwrap-cc -shared $out/base.o -o $out/libbase.so
	done
	diff -r one two/deeper
	assert_equal "$(find one -type f | sort | xargs)" "one/$out/base.o one/$out/libbase.so"
}

@test "Bazel's probe is told of the HIP compiler's headers" {
	run -0 env HIPCC_PATH=clang++-19 rdcwrap-cc -E -xc++ - -v </dev/null
	assert_output $'\n '"$(clang++-19 -print-resource-dir)/include"$'\n'
}

@test "a ROCm inside the execution root keeps its paths relative" {
	local line=(rdcwrap-cc --rdcwrap-dry-run -x rocm "${TOOLCHAIN_FLAGS[@]}" -c k.cc)
	assert_contains "$("${line[@]}" --rocm-path=external/rocm)" " -no-canonical-prefixes "
	refute_contains "$("${line[@]}" --rocm-path=/usr)" canonical
}
