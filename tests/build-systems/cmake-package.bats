#!/usr/bin/env bats
# find_package(rdcwrap), with plain nvcc as the compiler.
load cmake

setup_file() {
	isolate
	mkdir -p source/{include,vendor}
	(cd source && diamond_sources && cd vendor && module base && module spare &&
		ar rcs libvendor.a base.o spare.o &&
		module wide "$(gencode sm_80)" "$(gencode sm_90)")
	echo '#define FROM_LEFT 0' >source/include/left.h
	{ echo '#include <left.h>' && cat source/main.cpp; } >source/consumer.cpp
	cat >source/CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.25)
		project(sealing LANGUAGES CXX CUDA)
		find_package(rdcwrap 0.1 REQUIRED)

		add_library(vendor::base STATIC IMPORTED)
		set_target_properties(vendor::base PROPERTIES IMPORTED_LOCATION ${PROJECT_SOURCE_DIR}/vendor/libvendor.a)
		foreach(name left right top)
		  add_library(${name} STATIC ${name}.cu)
		  set_target_properties(${name} PROPERTIES CUDA_SEPARABLE_COMPILATION ON POSITION_INDEPENDENT_CODE ON)
		endforeach()
		rdcwrap_seal_library(top)
		add_library(own::left ALIAS left)
		target_include_directories(left PUBLIC include)
		target_link_libraries(left PRIVATE $<BUILD_INTERFACE:$<$<NOT:$<CONFIG:Never>>:vendor::base>>)
		target_link_libraries(top PUBLIC own::left PRIVATE right)

		add_executable(app consumer.cpp)
		target_link_libraries(app PRIVATE top)

		add_library(split SHARED ${PROJECT_SOURCE_DIR}/vendor/wide.o)
		set_target_properties(split PROPERTIES VERSION 1.2 LINKER_LANGUAGE CXX
		  CXX_LINKER_LAUNCHER "${rdcwrap_EXECUTABLE};--rdcwrap-split=per-arch")
		install(TARGETS split app COMPONENT all)
		rdcwrap_install_parts(split COMPONENT all)
		rdcwrap_install_parts(app COMPONENT all)
		install(TARGETS split DESTINATION opt COMPONENT hopper)
		rdcwrap_install_parts(split DESTINATION opt COMPONENT hopper ARCHS sm_90)

		install(TARGETS top EXPORT sealing)
		install(EXPORT sealing DESTINATION lib/cmake)
	END
	configure 3-make cmake3 'Unix Makefiles'
	configure 4-ninja cmake4 Ninja
	build 3-make
	build 4-ninja
}

# misuse TEXT: configures a project without languages that ends in TEXT, which must fail.
misuse() {
	printf 'cmake_minimum_required(VERSION 3.25)\nproject(misuse NONE)\n%s\n' "$1" >CMakeLists.txt
	run ! cmake3 -B tree
	output=$(xargs -d '\n' <<<"$output" | tr -s ' ')
}

@test "a sealed library serves plain g++ alone, with just the device code that it needs" {
	main_calling top left right base
	serves() {
		plain_link "$BATS_TEST_TMPDIR/work/main.o" libtop.a -o plain && links_diamond plain &&
			refute_contains "$(ar t libtop.a)" spare
	}
	in_each_tree serves
}

@test "it serves the project's own consumers, with the headers of what it took in" {
	in_each_tree assert_linked app sm_90 top
}

@test "it is exported without the libraries that it took in" {
	cmake4 --install "$TREES/4-ninja" --prefix "$PWD/prefix"
	run -1 grep -r 'left\|right\|rdcwrap' prefix/lib/cmake
	[[ -e prefix/lib/libtop.a ]]
}

@test "it is sealed again when a library in it changes, and only then" {
	run -0 build "$TREES/4-ninja"
	assert_output "no work to do"
	(cd "$TREES/source/vendor" && module base -DVALUE=7 && ar rcs libvendor.a base.o)
	changes() {
		cp libtop.a before.a && build . top && ! cmp -s libtop.a before.a
	}
	in_each_tree changes
}

@test "it takes in just what the configuration links, and passes on what that asks of a link" {
	mkdir -p source/{one,two,extra} && cd source
	for value in 1 2; do module base -DVALUE=$value && mv base.o base$value.o; done
	module left base && module right base && module top left right && module spare && main_calling top
	ar rcs one/libcore.a left.o && ar rcs two/libcore.a right.o
	echo 'int extra(void) { return 0; }' | gcc -c -xc - -o extra.o && ar rcs extra/libextra.a extra.o
	cat >CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.25)
		project(conditions LANGUAGES CXX)
		find_package(rdcwrap REQUIRED)
		foreach(name base1 base2 spare extra top)
		  add_library(${name} STATIC ${name}.o)
		  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX OUTPUT_NAME own-${name})
		endforeach()
		add_library(debugging INTERFACE)
		target_link_libraries(debugging INTERFACE base1)
		target_link_directories(extra INTERFACE extra)
		target_link_options(extra INTERFACE -Wl,--defsym=asked_for=1)
		target_link_libraries(extra INTERFACE -lextra)
		target_link_libraries(top PRIVATE extra ${PROJECT_SOURCE_DIR}/one/libcore.a
		  ${PROJECT_SOURCE_DIR}/two/libcore.a debug debugging optimized base2)
		target_link_libraries(top PUBLIC "$<$<CXX_COMPILER_ID:None>:base1;spare;base1>")
		rdcwrap_seal_library(top)
		add_executable(app main.o)
		set_target_properties(app PROPERTIES LINKER_LANGUAGE CXX)
		target_link_libraries(app PRIVATE top ${RUNTIME})
	END
	cd ..
	for case in cmake3:Release:base2.o cmake4:Debug:base1.o; do
		IFS=: read -r cmake type base <<<"$case"
		$cmake -S source -B "$type" -DCMAKE_BUILD_TYPE="$type" -DRUNTIME="$(cuda_library_dir)/libcudart_static.a"
		$cmake --build "$type"
		assert_equal "$(ar t "$type/libown-top.a" | grep -E '^(base|spare|left|right)' | sort | xargs)" \
			"$base left.o right.o"
		assert_linked "$type/app" sm_90 top
		assert_contains "$(nm "$type/app")" asked_for
	done
}

@test "split parts are installed beside the library, all of them or by arch" {
	cmake3 --install "$TREES/3-make" --prefix "$PWD/all" --component all
	assert_equal "$(cd all && echo ./*/*.rdc/*)" \
		"./lib/libsplit.so.1.2.rdc/sm_80.part ./lib/libsplit.so.1.2.rdc/sm_90.part"
	assert_linked all/lib/libsplit.so sm_80,sm_90 wide

	cmake4 --install "$TREES/4-ninja" --prefix "$PWD/one" --component hopper
	assert_equal "$(cd one && echo ./*/*.rdc/*)" ./opt/libsplit.so.1.2.rdc/sm_90.part
	run -0 registrations one/opt/libsplit.so
	assert_output "kernel wide_kernel sm_90"
}

@test "misuse is refused, with the remedy" {
	misuse 'find_package(rdcwrap 999 REQUIRED)'
	assert_output 'compatible with requested version "999"'
	misuse 'find_package(rdcwrap REQUIRED)
		add_library(headers INTERFACE)
		rdcwrap_seal_library(headers)'
	assert_output "headers is not a static library of this directory"
	misuse 'find_package(rdcwrap REQUIRED)
		add_library(headers INTERFACE)
		rdcwrap_install_parts(headers)'
	assert_output "headers is not linked, so it has no parts"
}
