# rdcwrap-cc in the place of the crosstool wrappers of XLA and TensorFlow, given their lines.

load ../helpers

# What their toolchain puts on every compile, and what cuda_library adds for nvcc.
TOOLCHAIN_FLAGS=(-DEIGEN_MAX_ALIGN_BYTES=64 -iquote . -iquote bazel-out/k8-opt/bin
	-Wno-builtin-macro-redefined '-D__DATE__="redacted"' -fPIC -U_FORTIFY_SOURCE
	-D_FORTIFY_SOURCE=1 -fstack-protector -Wall -Wno-invalid-partial-specialization
	-fno-omit-frame-pointer -no-canonical-prefixes -DNDEBUG -g0 -O2 -ffunction-sections
	-fdata-sections -std=c++17)
CUDA_FLAGS=(-x cuda -DGOOGLE_CUDA=1 --no-cuda-include-ptx=all --cuda-feature=+ptx85
	--cuda-gpu-arch=sm_80 --cuda-include-ptx=sm_90 --cuda-gpu-arch=sm_90
	-Xcuda-fatbinary=--compress-all -nvcc_options=expt-relaxed-constexpr)

# In clang's dialect: a host constexpr function and a lambda in device code.
write_kernel() {
	cat >kernel.cu.cc <<-'END'
		constexpr int twice(int x) { return 2 * x; }
		template <typename F> __global__ void apply(F f, int *p) { *p = twice(f(*p)); }
		void launch(int *p) { apply<<<1, 1>>>([] __device__(int x) { return x + 1; }, p); }
	END
}

# The -gencode values that nvcc would get for these flags.
codes_for() {
	rdcwrap-cc --rdcwrap-dry-run -x cuda "$@" -c k.cc | grep -o 'code=[a-z_0-9]*' | cut -d= -f2 | xargs
}

# bats test_tags=toolkits
@test "XLA's CUDA compile gives its archs, its PTX and its dependency file" {
	write_kernel
	run ! gcc "${TOOLCHAIN_FLAGS[@]}" "${CUDA_FLAGS[@]}" -c kernel.cu.cc
	run -0 rdcwrap-cc -MD -MF kernel.d "${TOOLCHAIN_FLAGS[@]}" "${CUDA_FLAGS[@]}" \
		-c kernel.cu.cc -o kernel.o
	assert_equal "$output" ""
	assert_equal "$(cuobjdump -lelf kernel.o | grep -o 'sm_[0-9]*' | xargs)" "sm_80 sm_90"
	assert_equal "$(cuobjdump -lptx kernel.o | grep -o 'sm_[0-9]*' | xargs)" "sm_90"
	assert_contains "$(cuobjdump -elf kernel.o)" compressed
	assert_contains "$(cat kernel.d)" kernel.cu.cc cuda_runtime.h
}

@test "GCC_PATH makes clang the host compiler, also nvcc's" {
	write_kernel
	echo 'int main() {}' >main.cc
	export GCC_PATH=clang-19
	rdcwrap-cc "${TOOLCHAIN_FLAGS[@]}" -Qunused-arguments -fmerge-all-constants -x cuda \
		--cuda-gpu-arch=sm_90 -nvcc_options relaxed-constexpr -c kernel.cu.cc -o kernel.o
	rdcwrap-cc "${TOOLCHAIN_FLAGS[@]}" -Qunused-arguments -c main.cc -o main.o
	assert_contains "$(readelf -p .comment kernel.o)" "clang version 19"
	assert_contains "$(readelf -p .comment main.o)" "clang version 19"
	rdcwrap-cc main.o kernel.o -lstdc++ -o app
	assert_contains "$(registrations app)" "kernel _Z5apply"
}

@test "NVCC_PATH names the toolkit, by a path relative to the execution root" {
	mkdir external
	ln -s "$(provisioned cuda-12.9)" external/cuda_nvcc
	echo '__CUDACC_VER_MAJOR__' >version.cc
	export NVCC_PATH=external/cuda_nvcc/bin/nvcc
	assert_equal "$(rdcwrap-cc -x cuda --cuda-gpu-arch=sm_90 -E version.cc | tail -1)" 12
}

@test "a setting overrules those variables, and a folder in one is ignored" {
	run -0 env GCC_PATH=clang-19 RDCWRAP_HOST_CC=gcc rdcwrap-cc --version
	refute_output clang
	run -0 env GCC_PATH=/usr rdcwrap-cc --version
	assert_equal "$output" "$(gcc --version)"
}

@test "arch options add and take away, in order" {
	assert_equal "$(codes_for --cuda-gpu-arch=sm_{80,90a,80})" "sm_80 sm_90a"
	assert_equal "$(codes_for --cuda-gpu-arch=sm_{75,80} --no-cuda-gpu-arch=sm_75)" sm_80
	assert_equal "$(codes_for --cuda-gpu-arch=sm_75 --no-cuda-gpu-arch=all --offload-arch=sm_90)" sm_90
	assert_equal "$(codes_for --cuda-include-ptx=sm_90)" compute_90
	assert_equal "$(codes_for --offload-arch=sm_80,sm_90,gfx90a --cuda-include-ptx=all \
		--no-cuda-include-ptx=sm_80)" "sm_80 sm_90 compute_90"
}

@test "-nvcc_options carries any option of nvcc's, in either spelling" {
	echo '__global__ void k(float *p) { *p *= p[1]; }' >k.cc
	run -0 rdcwrap-cc -x cuda --cuda-include-ptx=sm_90 --cuda-gpu-arch=sm_90 -nvcc_options ftz=true \
		-nvcc_options=relocatable-device-code=true '-Xcuda-ptxas -v' -c k.cc -o k.o
	assert_output "ptxas info"
	assert_contains "$(cuobjdump -ptx k.o)" mul.ftz.f32
	assert_contains "$(readelf -WS k.o)" __nv_relfatbin
}

@test "an option in one word with its value is taken apart, for GPU and host sources" {
	mkdir 'my headers'
	echo from_header >'my headers/h.h'
	echo '#include <h.h>' >s.cc
	run ! gcc -E '-isystem my headers' s.cc
	assert_contains "$(rdcwrap-cc -E '-isystem my headers' s.cc)" from_header
	assert_contains "$(rdcwrap-cc -E '-isystem my headers' -x cuda s.cc)" from_header
}

@test "the value of an option is never taken for the dialect" {
	echo 'int x;' >s.c
	rdcwrap-cc -c s.c -o --cuda_log -MD -MF '-I x'
	[[ -s ./--cuda_log && -s './-I x' ]]
}

@test "host compiles and links lose the GPU options, also in a parameter file" {
	local flags=(--cuda-path=external/cuda_nvcc -nocudainc --cuda-gpu-arch=sm_90
		--no-cuda-include-ptx=all -Xcuda-fatbinary=--compress-all -nvcc_options=ftz=true
		-nvcc_options=from-the-future --offload-arch=gfx90a --rocm-path=external/rocm -nohipinc
		-fno-gpu-rdc -fcuda-flush-denormals-to-zero)
	echo 'int main() {}' >main.cc
	printf '%s\n' "${flags[@]}" main.o -o app >app.params
	rdcwrap-cc "${flags[@]}" -c main.cc -o main.o
	rdcwrap-cc @app.params
	gcc -c main.cc -o plain.o && gcc plain.o -o plain
	cmp app plain
}

@test "options that their wrapper withholds from nvcc do not break a GPU source" {
	echo 'void f() { int unused; throw 1; }' >s.cc
	local flags=(-Wall -Werror -pedantic -fno-exceptions -nvcc_options=ftz=true -c s.cc)
	run ! rdcwrap-cc "${flags[@]}"
	rdcwrap-cc -x cuda "${flags[@]}"
}

@test "--cuda_log shows the command" {
	touch s.cc
	run -0 rdcwrap-cc --cuda_log -x cuda -E s.cc -o s.ii
	assert_output "running " "/nvcc "
}

@test "Bazel's probe is told of the toolkit's headers, and Meson's is not" {
	local header
	header=$(nvcc -M -x cu /dev/null | grep -om1 '/[^ ]*/cuda_runtime.h')
	run -0 rdcwrap-cc -E -xc++ - -v </dev/null
	assert_output $'\n '"${header%/*}"$'\n'
	run -0 rdcwrap-cc -xc++ -E -v - </dev/null
	refute_output "${header%/*}"
}

@test "as the host compiler of rules_cuda's nvcc, it needs nothing else on PATH" {
	module_source base
	env PATH="$TEST_BIN" "$(type -P nvcc)" -ccbin "$TEST_BIN/rdcwrap-cc" -x cu -arch=sm_90 -rdc=true \
		-c base.cu -o base.o
	main_calling base
	rdcwrap-cc main.o base.o -o app
	assert_linked app sm_90 base
}

# Each cuda_library(rdc = True) archives a device link of its own objects and its dependencies'.
rules_cuda_archives() {
	local name
	diamond
	native_dlink base_dlink.rdc.pic.o base.o
	native_dlink left_dlink.rdc.pic.o left.o base.o
	native_dlink right_dlink.rdc.pic.o right.o base.o
	native_dlink top_dlink.rdc.pic.o top.o left.o right.o base.o
	for name in top left right base; do
		ar rcsD "lib$name.pic.$1" "$name.o" "${name}_dlink.rdc.pic.o"
	done
}

@test "the alwayslink diamond of rules_cuda links" {
	local name linker
	rules_cuda_archives lo
	for name in top left right base; do
		printf '%s\n' -Wl,-whole-archive "lib$name.pic.lo" -Wl,-no-whole-archive
	done >libs.params
	run ! plain_link main.o @libs.params -o app
	assert_output "multiple definition"
	for linker in bfd gold lld; do
		rdcwrap-cc -fuse-ld=$linker main.o @libs.params -lstdc++ -o app
		assert_linked app sm_90 top left right base
		rdcwrap-cc -fuse-ld=$linker -shared @libs.params -Wl,--gc-sections -o libdiamond.so
		assert_linked libdiamond.so sm_90 top left right base
	done
}

@test "the plain diamond of rules_cuda links, also as objects under --start-lib" {
	local name
	rules_cuda_archives a
	rdcwrap-cc main.o lib{top,left,right,base}.pic.a -o app
	assert_linked app sm_90 top left right base
	for name in top left right base; do
		printf '%s\n' -Wl,--start-lib "$name.o" "${name}_dlink.rdc.pic.o" -Wl,--end-lib
	done >libs.params
	rdcwrap-cc -fuse-ld=gold main.o @libs.params -o app
	assert_linked app sm_90 top left right base
}

@test "only the library of a lone cc_library may leave its device link to the program" {
	module base && module left base
	mkdir -p bazel-out/bin/_objs/{left,libplugin.so}
	cp left.o bazel-out/bin/_objs/left
	cp left.o bazel-out/bin/_objs/libplugin.so
	run -0 rdcwrap-cc -shared bazel-out/bin/_objs/left/left.o -o bazel-out/bin/libleft.so
	assert_equal "$output" ""
	run rdcwrap-cc -shared bazel-out/bin/_objs/libplugin.so/left.o -o bazel-out/bin/libplugin.so
	assert_refused bazel-out/bin/libplugin.so base_value
}
