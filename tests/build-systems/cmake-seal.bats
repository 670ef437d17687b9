#!/usr/bin/env bats
# What rdcwrap_seal_library passes on to consumers, and what it refuses.
load cmake

# The libraries are made of prebuilt objects, and each case has targets of its own.
setup_file() {
	isolate
	mkdir -p source/{below,system,marked,Release} && cd source || return
	module base && module top base && main_calling top && ar rcs Release/libbase.a base.o
	echo 'int nothing;' >empty.c
	echo 'int main(void) { return 0; }' >idle.c
	echo 'static int unused;' | tee system/system.h >marked/marked.h
	printf '#include <%s.h>\n' system marked | cat - idle.c >strict.c
	printf 'subroutine hi() bind(c)\nprint *, "hi"\nend\n' >below/hi.f90
	echo 'void hi(void); int main(void) { hi(); }' >greets.c
	cat >below/CMakeLists.txt <<-'END'
		add_library(greeting OBJECT hi.f90)
		add_library(fortran STATIC $<TARGET_OBJECTS:greeting>)
		find_package(Threads REQUIRED)
		target_link_libraries(fortran PRIVATE Threads::Threads)
	END
	cat >CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.25)
		project(passing LANGUAGES C Fortran)
		find_package(rdcwrap REQUIRED)
		function(library name source)
		  add_library(${name} STATIC empty.c ${source})
		  target_link_libraries(${name} ${ARGN})
		endfunction()
		function(sealed name source)
		  library(${ARGV})
		  rdcwrap_seal_library(${name})
		endfunction()
		function(program name source)
		  add_executable(${name} ${source})
		  target_link_libraries(${name} ${ARGN})
		endfunction()

		foreach(name hidden shown never)
		  add_library(${name}_flags INTERFACE)
		  target_compile_definitions(${name}_flags INTERFACE ${name}_flag)
		  library(${name} empty.c PUBLIC ${name}_flags -Wl,--defsym=${name}_linked=1)
		  target_compile_definitions(${name} INTERFACE ${name}_own)
		endforeach()
		sealed(flags empty.c PRIVATE hidden PUBLIC $<IF:$<CONFIG:Release>,shown,never>)
		program(flagged idle.c flags)
		file(GENERATE OUTPUT definitions CONTENT "$<TARGET_PROPERTY:flagged,COMPILE_DEFINITIONS>")

		add_library(warnings INTERFACE)
		add_library(public INTERFACE)
		library(inner empty.c PRIVATE warnings)
		library(optional empty.c PUBLIC public)
		sealed(exported empty.c PRIVATE $<BUILD_INTERFACE:inner> PUBLIC $<$<CONFIG:Release>:optional>)
		install(TARGETS exported public EXPORT installed)
		install(EXPORT installed NAMESPACE ns:: DESTINATION .)

		add_subdirectory(below)
		find_package(Threads REQUIRED)
		sealed(facade empty.c PRIVATE fortran)
		program(greets greets.c facade)

		library(base base.o)
		library(late base.o)
		set_target_properties(late PROPERTIES EXCLUDE_FROM_ALL ON)
		add_library(bundle INTERFACE)
		target_link_libraries(bundle INTERFACE base)
		sealed(conditional top.o PUBLIC $<$<CONFIG:Release>:base>)
		sealed(bundled top.o PRIVATE bundle)
		program(once main.c conditional bundled ${RUNTIME} stdc++)

		set(here ${PROJECT_SOURCE_DIR})
		sealed(path1 top.o PUBLIC ${here}/$<CONFIG>/libbase.a)
		sealed(path2 top.o PRIVATE $<IF:$<CONFIG:Release>,${here}/Release,/none>/libbase.a)
		sealed(path3 top.o PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,${here}/$<CONFIG>/libbase.a>)
		sealed(path4 top.o PRIVATE $<$<LINK_LANGUAGE:C>:${here}/$<CONFIG>/libbase.a>)
		sealed(path5 top.o PRIVATE -Wl,--whole-archive,${here}/Release/libbase.a,--no-whole-archive)

		sealed(copied top.o INTERFACE late)
		add_custom_command(TARGET copied POST_BUILD
		  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:copied> copy.a)

		library(system empty.c)
		library(marked empty.c)
		target_include_directories(system SYSTEM PUBLIC system)
		target_include_directories(marked PUBLIC marked)
		set_target_properties(marked PROPERTIES SYSTEM ON)
		sealed(headers empty.c PUBLIC system marked)
		program(strict strict.c headers)
		target_compile_options(strict PRIVATE -Wall -Werror)
	END
	cd .. || return
	local options=(-DCMAKE_BUILD_TYPE=Release -DRUNTIME="$(cuda_library_dir)/libcudart_static.a")
	configure 3-make cmake3 'Unix Makefiles' "${options[@]}"
	configure 4-ninja cmake4 Ninja "${options[@]}"
	build_what_can_be 3-make
	build_what_can_be 4-ninja
}

# serves ARCHIVE...: plain g++ links each alone.
serves() {
	local archive
	for archive; do
		plain_link "$TREES/source/main.o" "$archive" -o "$TMPDIR/plain" &&
			assert_linked "$TMPDIR/plain" sm_90 top || return
	done
}

# refused ARG...: configures the folder `source` with them, which must fail.
refused() {
	run ! cmake4 -S source -B tree -G Ninja -DCMAKE_CUDA_ARCHITECTURES=90-real "$@"
	output=$(xargs -d '\n' <<<"$output" | tr -s ' ')
}

@test "consumers compile with what is public, and link with what is private too" {
	passes() {
		assert_equal "$(tr ';' '\n' <definitions | sort -u | xargs)" "shown_flag shown_own" &&
			assert_equal "$(nm flagged | grep -o '[a-z]*_linked' | xargs)" "hidden_linked shown_linked"
	}
	in_each_tree passes
}

@test "an export leaves out what is behind BUILD_INTERFACE, and names the rest in its namespace" {
	exports() {
		refute_contains "$(cat CMakeFiles/Export/*/installed.cmake)" warnings optional &&
			assert_contains "$(grep LINK_LIBRARIES CMakeFiles/Export/*/installed.cmake)" ns::public
	}
	in_each_tree exports
}

@test "consumers link the runtimes of the languages that it took in" {
	greets() {
		assert_contains "$(./greets)" hi
	}
	in_each_tree greets
}

@test "a library under a condition or behind a private interface library goes in, and is not linked again" {
	links_once() {
		serves libconditional.a libbundled.a && [[ -e once ]] &&
			refute_contains "$(grep -e '-o once' <<<"$log")" libbase.a
	}
	in_each_tree links_once
}

@test "an archive's path may hold generator expressions" {
	in_each_tree serves libpath{1..5}.a
}

@test "a POST_BUILD step that is added after the call sees the sealed library" {
	in_each_tree serves copy.a
}

@test "system include folders stay so" {
	in_each_tree test -e strict
}

@test "an imported target or a language that its directory cannot see is refused" {
	mkdir -p source/below && touch source/empty.c source/below/empty.cpp
	cat >source/CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.25)
		project(hiding LANGUAGES C)
		find_package(rdcwrap REQUIRED)
		add_library(solver STATIC empty.c)
		add_subdirectory(below)
		target_link_libraries(solver PRIVATE kernels)
		rdcwrap_seal_library(solver)
	END
	cat >source/below/CMakeLists.txt <<-'END'
		enable_language(CXX)
		add_library(kernels STATIC empty.cpp)
		add_library(vendor INTERFACE IMPORTED ${SCOPE})
		target_link_libraries(${USER} PRIVATE vendor)
	END
	for user in kernels solver; do
		refused -DUSER=$user
		assert_output "solver needs vendor, which is imported only in another directory"
	done
	refused -DSCOPE=GLOBAL
	assert_output "solver takes in the CXX code of kernels; call enable_language(CXX)"
}

@test "a C library over CUDA ones serves a C program, which only rdcwrap lets link them as well" {
	mkdir source && cd source
	module_source base && module_source top base && main_calling top
	echo 'int nothing;' >empty.c
	cat >CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.25)
		project(twice LANGUAGES C CUDA)
		find_package(rdcwrap REQUIRED)
		add_library(kernels STATIC top.cu base.cu)
		set_target_properties(kernels PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
		add_library(facade STATIC empty.c)
		target_link_libraries(facade PRIVATE kernels)
		rdcwrap_seal_library(facade)
		add_executable(app main.c)
		target_link_libraries(app PRIVATE facade ${ALSO})
	END
	cd ..
	configure tree cmake4 Ninja
	build tree
	assert_linked tree/app sm_90 top

	configure tree cmake4 Ninja -DALSO=kernels
	assert_contains "$(<tree.log)" "app links both kernels and facade"
	run ! build tree
	assert_output "multiple definition"
	configure tree cmake4 Ninja -DCMAKE_PROJECT_TOP_LEVEL_INCLUDES="$TEST_BIN/../share/rdcwrap/rdcwrap.cmake"
	build tree
}
