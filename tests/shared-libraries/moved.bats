#!/usr/bin/env bats
# Copies of a module are one wherever they were compiled.

load ../helpers
load libraries

users() {
	base_object "$@" && moved_base_object "$@" && user_object left base && user_object right base &&
		main_calling left right
}

@test "a library's copy from another folder is one with the program's, or another library's" {
	users && library right moved.o
	run -0 link main.o left.o base.o -lright -o app
	assert_equal "$output" ""
	assert_linked app sm_90 base base left right

	library left base.o
	run -0 link main.o -lleft -lright -o app
	assert_equal "$output" ""
	assert_linked app sm_90 base base left right
	rdcwrap verify app
}

@test "its static kernels and variables get the other's names, and it can be built again" {
	user_object left base && user_object right base && main_calling left right
	private_object && library left base.o
	mkdir elsewhere && { echo && cat "$SOURCES/private.cu"; } >elsewhere/private.cu
	fixture base.o elsewhere/private.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC -DHOST_EDIT
	library right base.o
	link main.o -lleft -lright -o app
	assert_equal "$(registrations app | grep '^image')" "image app linked sm_90"
	moved_private_object && library right base.o
	assert_equal "$(registrations app | grep '^image')" "image app linked sm_90"
}

@test "one library with an identity is enough, in either order, and under a third" {
	users
	RUNTIME=shared plain_library left base.o && RUNTIME=shared library right moved.o
	for order in "-lleft -lright" "-lright -lleft"; do
		# shellcheck disable=SC2086 # two words
		RUNTIME=shared link main.o $order -o app
		assert_linked app sm_90 base base left right
	done

	library left base.o && library right moved.o
	user_object top left right && library top -lleft -lright && main_calling top
	link main.o -ltop -o app
	assert_linked app sm_90 base base left right top
}

@test "the copy with more archs is the one that is linked" {
	base_object && user_object left base && main_calling left right
	moved_base_object "$(gencode sm_80)"
	fixture right.o "$SOURCES/user.cu" nvcc -dc -arch=sm_90 "$(gencode sm_80)" -Xcompiler -fPIC -DNAME=right -DFIRST=base
	library left base.o && library right moved.o
	link main.o -lleft -lright -o app
	assert_contains "$(registrations app)" "kernel right_kernel sm_80,sm_90"
}

@test "modules that merely have one file name and one hidden kernel have nothing to do with each other" {
	echo 'int log_line(void) { return 0; }' >log.c && gcc -c -fPIC log.c
	for name in left right; do
		mkdir $name
		echo "static __device__ int ${name}_count; __global__ void init() { ${name}_count += ${#name}; }
			extern \"C\" int log_line();
			extern \"C\" int ${name}_run() { init<<<1, 1>>>(); return log_line(); }" >$name/util.cu
		fixture $name.o $name/util.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC
		library $name log.o
	done
	main_calling left right
	run -0 link main.o -lleft -lright -o app
	assert_equal "$output" ""
	rdcwrap verify app
}

@test "copies with no variable stay where they are, unless they must be in one image" {
	users -DSTATELESS
	library left base.o && library right moved.o
	link main.o -lleft -lright -o app
	assert_equal "$(registrations app | grep -c '^image lib')" 2

	user_object top left right && main_calling top
	link main.o top.o -lleft -lright -o app
	assert_linked app sm_90 base base left right top
}

@test "a library that is bound to itself keeps its own, and so does one with other code" {
	users && library left base.o && library right moved.o -Wl,-Bsymbolic
	run -0 link main.o -lleft -lright -o app
	assert_equal "$output" ""
	assert_equal "$(registrations app | grep -c '^image lib')" 2

	sed -i 's/step = 1/step = 2/' moved/base.cu
	fixture moved.o moved/base.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC
	library right moved.o -Wl,-Bsymbolic-functions
	run -0 link main.o -lleft -lright -o app
	assert_equal "$output" ""
	assert_equal "$(registrations app | grep -c '^image lib')" 2
}

@test "plain libraries keep their own too, and are refused if one would reach the other's" {
	users
	plain_library left base.o && plain_library right moved.o
	run -0 link main.o -lleft -lright -o app
	assert_output "libright.so: it keeps its own calls, as without rdcwrap" libleft.so

	echo 'int reset_run(void); int prepare(void) { return reset_run(); }' >prepare.c
	gcc -c -fPIC prepare.c
	plain_library right moved.o prepare.o
	run link main.o -lleft -lright -o mixed
	assert_refused mixed "libright.so: it would use the reset_run of ./libleft.so"
}

@test "verify finds them under a program that rdcwrap did not link" {
	users && library left base.o && library right moved.o
	g++ main.o -L. -lleft -lright "-Wl,-rpath,$PWD" -o app
	run rdcwrap verify app
	assert_output "may exist twice" libleft.so libright.so
}
