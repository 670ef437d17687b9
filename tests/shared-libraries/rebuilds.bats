#!/usr/bin/env bats
# A library is the same to its users as long as its device code is.

load ../helpers
load libraries

@test "a library that is built in another folder, with more host code, still serves its program" {
	private_object && user_object left base && main_calling left base
	library base
	link main.o left.o -lbase -o app
	run -0 registrations app
	local before=$output

	moved_private_object -DHOST_EDIT
	echo 'int host_only() { return 1; }' >host.cu
	fixture host.o host.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC
	library base host.o
	run -0 registrations app
	assert_equal "$output" "$before"
	assert_output "kernel __nv_static_" "variable __nv_static_" "module compute_90"

	private_object -DSTEP=2
	library base
	run -127 ./app
	assert_output "libbase.so has changed since ./app was linked" "relink ./app"
}

@test "so does one with debug information, LTO or a newer arch, and however it is compressed" {
	user_object left base
	for flag in -G -lineinfo "-gencode=arch=compute_100,code=sm_100" "-gencode=arch=compute_90,code=lto_90"; do
		private_object "$flag" && library base
		library left -lbase
		moved_private_object "$flag" -DHOST_EDIT -Xfatbin -compress=false && library base
		run -0 registrations libleft.so
		assert_equal "$(grep -c '^image' <<<"$output")" 1
	done
}

@test "so does one that is linked again with shrink, keep-archs or partition" {
	private_object -gencode=arch=compute_80,code=sm_80 && module other && user_object left base
	main_calling left base
	library base other.o
	link main.o left.o -lbase --rdcwrap-archs=sm_90 -o app
	for setting in shrink=best keep-archs=sm_90 partition=finest; do
		library base other.o --rdcwrap-$setting
		assert_linked app sm_90 left other
		rdcwrap verify app
	done
}

@test "keep-archs prunes the copy of a library's code that its taker has for the driver" {
	private_object "$(gencode compute_80)" "$(gencode sm_100)" && user_object left base && main_calling left
	library base
	link main.o left.o -lbase --rdcwrap-archs=sm_90 -o app
	assert_contains "$(registrations app)" compute_80 sm_100
	link main.o left.o -lbase --rdcwrap-archs=sm_90 --rdcwrap-keep-archs=sm_90 -o app
	run -0 registrations app
	refute_output compute_80 sm_100
	assert_equal "$(grep -c '^module .*compute_90' <<<"$output")" 2
}

@test "siblings that were linked against different builds of the base are united" {
	user_object left base && user_object right base && main_calling left right
	private_object && library base && library left -lbase
	moved_private_object && library base && library right -lbase
	private_object -DHOST_EDIT && library base
	link main.o -lleft -lright -o app
	assert_linked app sm_90 left right
}

@test "a plain library that comes back with other ids is told from a second copy" {
	user_object left base && main_calling left
	module base && plain_library base
	module left base && link main.o left.o -lbase -o app
	module_source base
	sed -i '1i int first() { return 0; }' base.cu
	fixture base.o base.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC
	plain_library base
	run -127 ./app
	assert_output "libbase.so has been built again since" "relink ./app"
}

@test "Meson relinks what took a library over, through a version script and a host library" {
	module_source base && module_source top base && main_calling top
	echo 'int base_run(void); int middle_run(void) { return base_run(); }' >middle.c
	printf '# What users may call {\nV1 {\n\tglobal: *_run;\n\tlocal: *;\n};\n' >exports.map
	cat >meson.build <<-'END'
		project('p', 'c', 'cpp', 'cuda')
		flags = ['-rdc=true', '-arch=sm_90', '-std=c++14']
		script = '--version-script=' + meson.current_source_dir() / 'exports.map'
		base = shared_library('base', 'base.cu', cuda_args: flags, link_args: '-Xlinker=' + script)
		middle = shared_library('middle', 'middle.c', link_with: base)
		top = shared_library('top', 'top.cu', cuda_args: flags, link_with: middle)
		executable('app', 'main.c', link_with: top)
	END
	meson setup --native-file "$ROOT/configs/meson/rdcwrap.ini" build
	ninja -C build
	assert_linked build/app sm_90 base top

	sed -i 's/VALUE 1/VALUE 2/' base.cu
	ninja -C build
	assert_linked build/app sm_90 base top

	sed -i '1i static int unused() { return 0; }' base.cu
	run -0 ninja -C build
	refute_output "Linking target libtop.so"
	assert_linked build/app sm_90 base top
}

@test "so do CMake's Makefiles and Ninja files" {
	module_source top base && main_calling top
	cat >CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.18)
		project(p C CUDA)
		set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
		add_library(base SHARED base.cu)
		add_library(top SHARED top.cu)
		target_link_libraries(top PRIVATE base)
		add_executable(app main.c)
		target_link_libraries(app top)
	END
	for generator in Ninja "Unix Makefiles"; do
		rm -rf build && module_source base
		cmake -B build -G "$generator" -DCMAKE_CUDA_COMPILER=rdcwrap -DCMAKE_CUDA_ARCHITECTURES=90
		cmake --build build
		sed -i 's/VALUE 1/VALUE 2/' base.cu
		cmake --build build --target base
		run -127 build/app
		cmake --build build
		assert_linked build/app sm_90 base top
	done
}

@test "a plain library with managed variables may not come back with a runtime of its own" {
	export RUNTIME=shared
	base_object && user_object left base && main_calling left
	plain_library base
	link main.o left.o -lbase -o app
	run -0 ./app
	RUNTIME=static plain_library base
	run -127 ./app
	assert_output "libbase.so could not use the device code" "-cudart shared"
	run -1 rdcwrap verify app
	assert_output "libbase.so could not use the device code"
}

@test "one with no kernel and no device link is known to have the shared runtime" {
	echo '__managed__ int counter; extern "C" __device__ int base_next() { return ++counter; }' >base.cu
	fixture base.o base.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC
	g++ -shared base.o -L"$(cuda_library_dir)" -lcudart -o libbase.so
	user_object left base && main_calling left
	RUNTIME=shared link main.o left.o -lbase -o app
	assert_linked app sm_90 left
}

# check_graphs FLAG: with modules that are compiled with that.
check_graphs() {
	python3 "$BATS_TEST_DIRNAME/graphs.py" --sources
	for source in */*.cu; do
		fixture "${source%.cu}.o" "$source" nvcc -dc "$1" -Xcompiler -fPIC
	done
	fixture checker.so "$ROOT/tests/support/cuda-checker.c" gcc -O1 -shared -fPIC -Wl,--no-as-needed -lzstd -llz4
	# shellcheck disable=SC2086 # a list
	python3 "$BATS_TEST_DIRNAME/graphs.py" ${SEEDS:-1 2 3 4 5 6}
}

@test "random graphs of libraries are right after any rebuild, or say to relink" {
	check_graphs -arch=sm_90
}

@test "so are those of libraries with nothing but LTO IR" {
	check_graphs "$ONLY_IR"
}
