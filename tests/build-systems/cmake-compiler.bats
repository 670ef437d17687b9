#!/usr/bin/env bats
# -DCMAKE_CUDA_COMPILER=rdcwrap, and nothing else.
# bats file_tags=slow
# shellcheck disable=SC2154 # in_each_tree sets log
load cmake

setup_file() {
	isolate
	consumers_project
	(cd source && bulk bulk1.o 1030 && bulk bulk2.o 1030)
	configure plain cmake3 Ninja
	configure '3 make' cmake3 'Unix Makefiles' -DCMAKE_CUDA_COMPILER=rdcwrap
	configure 4-ninja cmake4 Ninja -DCMAKE_CUDA_COMPILER=rdcwrap
	build_what_can_be plain
	build_what_can_be '3 make'
	build_what_can_be 4-ninja
}

# setting NAME TREE: what CMake found out about the CUDA compiler.
setting() {
	sed -n "s/^ *set($1 \"\(.*\)\")$/\1/p" "$2"/CMakeFiles/[0-9]*/CMakeCUDACompiler.cmake
}

@test "CMake finds the same compiler, toolkit and runtime as with nvcc" {
	for name in CMAKE_CUDA_{COMPILER_{ID,VERSION},TOOLKIT_INCLUDE_DIRECTORIES,RUNTIME_LIBRARY_DEFAULT} \
		CMAKE_CUDA_{HOST_,}IMPLICIT_LINK_DIRECTORIES CMAKE_CUDA_IMPLICIT_INCLUDE_DIRECTORIES; do
		[[ $(setting "$name" "$TREES/plain") ]]
		assert_equal "$(setting "$name" "$TREES/3 make")" "$(setting "$name" "$TREES/plain")"
	done
	finds_toolkit() { assert_contains "$log" "identification is NVIDIA" "Found CUDAToolkit"; }
	in_each_tree finds_toolkit
}

@test "what nvcc builds has the same device code, from rdcwrap's own device link" {
	as_before() {
		assert_same_device_code ordinary "$TREES/plain/ordinary" &&
			assert_contains "$(rdcwrap inspect CMakeFiles/ordinary.dir/cmake_device_link.o)" \
				"device link (rdcwrap) of 4 modules"
	}
	in_each_tree as_before
}

@test "a program with no CUDA in it is left alone" {
	in_each_tree cmp host_only "$TREES/plain/host_only"
}

@test "a library that asks for no CUDA runtime gets none, as with nvcc" {
	(cd "$TREES/plain" && leaves_runtime_out)
	in_each_tree leaves_runtime_out
}

@test "CMake alone builds none of the other consumers" {
	for file in resolved_{cxx,cuda,fortran} objects uses_imported unmarked_{c,fortran} libwhole.so; do
		[[ ! -e $TREES/plain/$file ]]
	done
	assert_contains "$(cat "$TREES/plain.log")" "nvlink error" "undefined reference to \`__cudaRegister"
}

@test "device-linked middle libraries serve links as C++, CUDA and Fortran" {
	in_each_tree links_diamond resolved_cxx resolved_cuda resolved_fortran
}

@test "object libraries, an imported library and whole archives link" {
	in_each_tree links_diamond objects uses_imported libwhole.so
}

@test "a link with launchers of the project's own comes too" {
	in_each_tree links_diamond launched/app
}

@test "an archive that CMake does not know to be CUDA is left, and fails as it did" {
	fails_as_before() { [[ ! -e unmarked_c ]] && assert_contains "$log" __cudaRegisterLinkedBinary; }
	in_each_tree fails_as_before
}

@test "Ginkgo's shape links, with over 2 GiB of padded device code and host LTO" {
	run ! build "$TREES/plain" ginkgo
	assert_output "relocation truncated to fit"

	build "$TREES/4-ninja" ginkgo
	mv "$TREES/4-ninja/libginkgo.so" .
	(($(stat -c %s libginkgo.so) > 1 << 31))
	run -0 registrations libginkgo.so
	assert_output "kernel base_kernel sm_90"
	run -0 python3 -c 'import ctypes; print(ctypes.CDLL("./libginkgo.so").host_run())'
	assert_equal "$output" 1
	rm libginkgo.so
}

@test "a second build has nothing to do" {
	run -0 build "$TREES/4-ninja" resolved_cxx resolved_cuda whole
	assert_output "no work to do"
}

@test "nothing that is installed names rdcwrap's folder, and a library serves plain g++" {
	cmake4 --install "$TREES/4-ninja" --prefix "$PWD/prefix"
	run -1 grep -rl 'CMakeFiles/.*/rdcwrap' prefix
	run -1 grep -r rdcwrap prefix/lib/cmake
	main_calling base
	plain_link main.o prefix/lib/libbase_resolved.a -o app
	assert_linked app sm_90 base
}

@test "the tree keeps the toolkit that it was configured with, unless a setting names another" {
	local configured other
	configured=$(realpath "$(type -P nvcc)")
	other=$(provisioned cuda-12.9)/bin/nvcc
	PATH=${other%/*}:$PATH
	cd "$TREES/3 make/launched"
	assert_equal "$(rdcwrap --version)" "$("$configured" --version)"
	assert_equal "$(RDCWRAP_NVCC=$other rdcwrap --version)" "$("$other" --version)"
}

@test "cmake-links=off at build time hands the links back" {
	cd "$TREES/4-ninja"
	mv objects objects.kept && mv resolved_cuda resolved_cuda.kept
	RDCWRAP_CMAKE_LINKS=off run ! build . objects resolved_cuda
	[[ ! -e objects && ! -e resolved_cuda ]]
	assert_output "undefined reference"
	build . objects resolved_cuda
}

@test "cmake-links=off at configure time leaves CMake with nvcc's own answers" {
	mkdir source
	echo 'cmake_minimum_required(VERSION 3.25)
		project(off CUDA)' >source/CMakeLists.txt
	RDCWRAP_CMAKE_LINKS=off configure off cmake3 Ninja -DCMAKE_CUDA_COMPILER=rdcwrap
	for name in CMAKE_CUDA_{HOST_LINK_LAUNCHER,IMPLICIT_LINK_LIBRARIES}; do
		assert_equal "$(setting "$name" off)" "$(setting "$name" "$TREES/plain")"
	done
}
