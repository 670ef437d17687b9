#!/usr/bin/env bats
# What would give a wrong result is made right, or refused at the link that brings it about.

load ../helpers
load libraries

@test "two builds of one source each register their own image, with their own PTX" {
	twins -Xcompiler -fPIC
	library one && library two
	run -0 link main.o -lone -ltwo -o app
	assert_equal "$output" ""
	run -0 registrations app
	assert_output "image libone.so linked" "image libtwo.so linked"

	twins -Xcompiler -fPIC && twin_object two 2 -arch=sm_90 -gencode=arch=compute_80,code=compute_80
	library two
	g++ main.o -L. -lone -ltwo "-Wl,-rpath,$PWD" -o app
	run -0 registrations app
	assert_contains "$(grep -A1 'image libtwo.so' <<<"$output")" compute_80
}

@test "a twin keeps its own code beside a program that takes the other over" {
	private_object -DSTEP=2 && user_object right base && link -shared base.o right.o -o libtwo.so
	private_object && library base
	user_object left base && main_calling left
	for order in "-lbase -ltwo" "-ltwo -lbase"; do
		# shellcheck disable=SC2086 # two words
		link main.o left.o -Wl,--no-as-needed $order -o app
		run -0 registrations app
		assert_output "image app linked"
		assert_equal "$(grep -c '^image .* linked' <<<"$output")" 2
	done
}

@test "twins are refused if one has no identity, if they export a kernel, or if they need one image" {
	twins -Xcompiler -fPIC
	plain_library one && library two
	run link main.o -lone -ltwo -o app
	assert_refused app "libtwo.so: its kernels would run the code in" libone.so -Bsymbolic

	run link main.o one.o -ltwo -o app
	assert_refused app "libtwo.so: its kernels would run the code in one.o"

	twins -Xcompiler -fPIC "${EXPORT_KERNELS[@]}"
	library one && library two
	run link main.o -lone -ltwo -o app
	assert_refused app "libtwo.so: it would use the twin_kernel of" libone.so -Bsymbolic

	library two -Wl,-Bsymbolic
	link main.o -lone -ltwo -o app
	assert_equal "$(registrations app | grep -c '^image .* linked')" 2
}

@test "twins that both use another library's variables are refused, as they would need one image" {
	echo 'extern "C" __device__ int base_next();
		__global__ void twin_kernel(int *out) { *out = base_next() + VALUE; }
		extern "C" int RUN() { twin_kernel<<<1, 1>>>(0); return 0; }' >twin.cu
	fixture one.o twin.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC -DVALUE=1 -DRUN=one_run
	fixture two.o twin.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC -DVALUE=2 -DRUN=two_run
	main_calling one two
	base_object && library base && library one -lbase && library two -lbase
	run link main.o -lone -ltwo -o app
	assert_refused app "libbase.so would exist twice" libone.so libtwo.so "different names"

	base_object -DSTATELESS && library base && library one -lbase && library two -lbase
	link main.o -lone -ltwo -o app
	assert_contains "$(registrations app)" "image libone.so linked"
}

@test "builds for different archs cannot be shown to be alike, so each keeps its own code" {
	twins -Xcompiler -fPIC && twin_object one 1 -arch=sm_80 -Xcompiler -fPIC
	library one && library two
	link main.o -lone -ltwo -o app
	run -0 registrations app
	assert_output "image libone.so linked sm_80" "image libtwo.so linked sm_90"

	run link main.o one.o -ltwo -o app
	assert_refused app "libtwo.so: its kernels would run the code in one.o"
}

@test "builds that are alike where their archs meet are one module, under a plain program too" {
	twin_object one 1 -arch=sm_90 -Xcompiler -fPIC && library one
	twin_object two 1 -arch=sm_90 -Xcompiler -fPIC "$(gencode sm_80)" && library two
	main_calling one two
	g++ main.o -L. -lone -ltwo "-Wl,-rpath,$PWD" -o app
	assert_equal "$(registrations app | grep '^image')" "image libone.so linked sm_90"

	base_object && user_object left base && library left base.o
	base_object "$(gencode sm_80)" && user_object right base && library right base.o --rdcwrap-archs=sm_90
	main_calling left right
	g++ main.o -L. -lleft -lright "-Wl,-rpath,$PWD" -o app
	run -127 ./app
	assert_output "would exist twice" "link the program"
	link main.o -lleft -lright --rdcwrap-archs=sm_90 -o app
	assert_linked app sm_90 base base left right
}

@test "a copy is no twin for having lost to keep-archs the PTX that came with its LTO IR" {
	twin_object one 1 -Xcompiler -fPIC "$(gencode sm_80)" "$(gencode compute_80)" "$(gencode lto_80)"
	main_calling one
	library one --rdcwrap-keep-archs=sm_86
	link main.o one.o -Wl,--no-as-needed -lone -o app
	assert_equal "$(registrations app | grep '^image')" "image app linked sm_80"
}

@test "a twin may not call the other's host functions, which use the other's variables" {
	twins -Xcompiler -fPIC && base_object
	echo 'int reset_run(void); int prepare(void) { return reset_run(); }' >prepare.c
	gcc -c -fPIC prepare.c
	library one base.o && library two base.o prepare.o
	run link main.o -lone -ltwo -o app
	assert_refused app "libtwo.so: it would use the reset_run of ./libone.so" -Bsymbolic

	library two base.o prepare.o -Wl,-Bsymbolic-functions
	link main.o -lone -ltwo -o app
	assert_equal "$(registrations app | grep -c '^image .* linked')" 2
}

@test "two libraries that export one kernel template with different code are named" {
	template_library one 1 && template_library two 1 && main_calling one two
	run -0 link main.o -lone -ltwo -o app
	assert_equal "$output" ""

	template_library two 2
	run -0 link -xc main.c -xnone -lone -ltwo -o app
	assert_output "warning: ./libtwo.so: it would launch the kernel void add<int>(int*) of ./libone.so"

	template_library two 2 -Wl,-Bsymbolic-functions
	run -0 link main.o -lone -ltwo -o app
	assert_equal "$output" ""
}

@test "so are two that have only PTX for it" {
	for value in 1 2; do
		for name in one two; do
			fixture $name.o "$SOURCES/template.cu" nvcc -c "$(gencode compute_90)" -Xcompiler -fPIC \
				"${EXPORT_KERNELS[@]}" -DVALUE="$([[ $name == one ]] && echo 1 || echo $value)" -DRUN=${name}_run
			library $name
		done
		main_calling one two
		run -0 link main.o -lone -ltwo -o app
		assert_equal "$(grep -c 'it would launch the kernel' <<<"$output")" $((value - 1))
	done
}

@test "a plain library's managed variables need one runtime for all" {
	base_object && user_object left base && main_calling left
	plain_library base
	run link main.o left.o -lbase -o app
	assert_refused app "libbase.so: its host code would crash on its __managed__ variables"

	RUNTIME=shared plain_library base
	run link main.o left.o -lbase -l:libcudart_static.a -o app
	assert_refused app "libbase.so: its host code would crash" "-cudart shared"
	RUNTIME=shared link main.o left.o -lbase -o app

	library base
	run -0 link main.o left.o -lbase -o app
	assert_equal "$output" ""
}

@test "a library of another major version of CUDA cannot share an image" {
	user_object left base && main_calling left
	(use_cuda 12.9 && base_object -DSTATELESS && library base)
	run link main.o left.o -lbase -o app
	assert_refused app "libbase.so: it has the runtime of CUDA 12" "CUDA 13"
}

@test "a variable counts as shared whatever its name holds" {
	user_object left base && main_calling left
	for name in rocket::thrust thrust::flag rocket::a_ZN6thrust; do
		echo "namespace ${name%::*} { __device__ char ${name#*::}; }
			extern \"C\" __device__ int base_next() { return ++$name; }" >base.cu
		[[ $name != *_ZN* ]] || echo 'static __device__ char a_ZN6thrust;
			extern "C" __device__ int base_next() { return ++a_ZN6thrust; }' >base.cu
		fixture base.o base.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC
		plain_library base -Xlinker -Bsymbolic
		run link main.o left.o -lbase -o app
		assert_refused app "${name#*::}" "would exist twice"
	done
}
