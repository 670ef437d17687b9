#!/usr/bin/env bats
# HIP as a CMake language, with the toolchain file and the package; and HIP under Make.
load ../hip/hip

setup_file() {
	hip_setup
	mkdir source
	cp "$SOURCES"/{diamond.h,{base,left,right,top}.hip} source
	echo 'void run_top(void); int main(void) { run_top(); return 0; }' >source/main.c
	cat >source/CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.25)
		project(diamond LANGUAGES C HIP)
		add_compile_options("$<$<COMPILE_LANGUAGE:HIP>:-fgpu-rdc;-nogpuinc;-nogpulib>")
		foreach(name base left right top)
		  add_library(${name} STATIC ${name}.hip)
		endforeach()
		target_link_libraries(top PRIVATE left right base)
		add_executable(as_hip main.c)
		add_executable(as_c main.c)
		target_link_libraries(as_hip PRIVATE top)
		target_link_libraries(as_c PRIVATE top)
		set_target_properties(as_c PROPERTIES LINKER_LANGUAGE C)

		find_package(rdcwrap REQUIRED)
		add_library(sealed STATIC $<TARGET_OBJECTS:top>)
		target_link_libraries(sealed PRIVATE left right base)
		rdcwrap_seal_library(sealed)
	END
	"$(provisioned tools)/bin/cmake" -S source -B tree -G Ninja -DCMAKE_HIP_COMPILER=clang++-19 \
		-DCMAKE_HIP_ARCHITECTURES=gfx90a -DCMAKE_HIP_FLAGS="--rocm-path=/usr -nogpulib" \
		--toolchain "$TEST_BIN/../share/rdcwrap/rdcwrap.cmake"
	ninja -C tree -j2
}

setup() {
	hip_setup
	use_archs gfx90a
	TREE=$BATS_FILE_TMPDIR/work/tree
}

@test "links as HIP and as C get their device link, which CMake's own line lacks" {
	check_diamond "$TREE/as_hip"
	check_diamond "$TREE/as_c"

	link=$(ninja -C "$TREE" -t commands as_hip | tail -1 | sed 's/"[^"]*rdcwrap-link[^"]*"//; s/-o as_hip/-o plain/')
	run ! env -C "$TREE" sh -c "$link"
	assert_output __hip_fatbin
}

@test "a sealed HIP library serves plain g++" {
	main_calling run_top
	g++ main.o "$TREE/libsealed.a" -lamdhip64 -o app
	check ./app
	assert_output "launch top_kernel"
}

@test "Make: HIPCC=rdcwrap-hipcc links archives with no device-link flags" {
	use_toolchain hipcc
	diamond
	# shellcheck disable=SC2016 # Make expands them
	echo 'app: main.o; $(HIPCC) -B/usr/lib/llvm-15/bin $^ -L. -ltop -lleft -lright -lbase -o $@' >Makefile
	run ! make HIPCC=hipcc
	make HIPCC=rdcwrap-hipcc
	check_diamond ./app
}
