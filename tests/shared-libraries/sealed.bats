#!/usr/bin/env bats
# A sealed archive's variables exist once, or the link says why not.

load ../helpers
load libraries

@test "a variable cannot be in two sealed archives, nor in one and the program" {
	diamond && main_calling left right
	rdcwrap --emit-static-lib -o libleft.a left.o base.o
	rdcwrap --emit-static-lib -o libright.a right.o base.o
	run link main.o libleft.a libright.a -o app
	assert_refused app "libright.a: the device variable base_variable would exist twice" libleft.a
	run ! plain_link main.o libleft.a libright.a -o app
	assert_output "would_exist_twice__base_variable"

	run link main.o right.o base.o libleft.a -o app
	assert_refused app "base.o: the device variable base_variable would exist twice" libleft.a
}

@test "two sealed archives can both use CCCL, whose headers define constants" {
	for name in one two; do
		echo "#include <cuda/discard_memory>
			extern \"C\" __global__ void ${name}_kernel() {}
			extern \"C\" int ${name}_run() { ${name}_kernel<<<1, 1>>>(); return 0; }" >$name.cu
		fixture $name.o $name.cu nvcc -dc -arch=sm_90 -std=c++17
		rdcwrap --emit-static-lib -o lib$name.a $name.o
	done
	main_calling one two
	plain_link main.o libone.a libtwo.a -o app
}

@test "nor in two sealed archives that are inside shared libraries, however those are linked" {
	diamond && main_calling left right
	rdcwrap --emit-static-lib -o left.a left.o base.o
	rdcwrap --emit-static-lib -o right.a right.o base.o
	for linker in bfd gold lld mold; do
		for name in left right; do
			sealed_library $name $name.a -fuse-ld=$linker -Wl,--gc-sections,-Bsymbolic-functions
		done
		strip libleft.so libright.so
		run link main.o -lleft -lright -o app
		assert_refused app "libright.so: the device variable base_variable would exist twice" libleft.so
	done
	g++ main.o -L. -lleft -lright "-Wl,-rpath,$PWD" -o plain
	run -1 rdcwrap verify plain
	assert_output "libright.so: the device variable base_variable would exist twice"
}

@test "nor in such a library and the program, or a library with no seal" {
	diamond && main_calling left right
	rdcwrap --emit-static-lib -o left.a left.o base.o
	rdcwrap --emit-static-lib -o right.a right.o base.o
	sealed_library left left.a && library right base.o
	for rest in right.a "right.o base.o" -lright; do
		# shellcheck disable=SC2086 # one or two words
		run link main.o $rest -lleft -o app
		assert_refused app "the device variable base_variable would exist twice"
	done
}

@test "a library that hides its sealed archive, or that nothing uses, keeps its own" {
	diamond && main_calling left right
	rdcwrap --emit-static-lib -o left.a left.o base.o
	rdcwrap --emit-static-lib -o right.a right.o base.o
	echo '{ global: right_run; local: *; };' >hide.map
	sealed_library left left.a
	for flag in -Bsymbolic --version-script=hide.map; do
		sealed_library right right.a -Wl,$flag -lleft
		link main.o -lleft -lright -o app
		assert_equal "$(registrations app | grep -c '^image .* linked')" 2
	done
	sealed_library right right.a && main_calling left
	link main.o -lleft -lright -o app
}

@test "one sealed archive can be in two libraries, unless each brings another user of a variable" {
	diamond && module other && main_calling left right
	rdcwrap --emit-static-lib -o all.a left.o right.o base.o other.o
	sealed_library left all.a && sealed_library right all.a
	run link main.o -lleft -lright -o app
	assert_refused app "libright.so: the device variable" "would exist twice" libleft.so

	# All calls go to the first library, or are for a module that shares nothing.
	sealed_library left all.a -Wl,-u,right_run && sealed_library other all.a -Wl,-u,right_run
	main_calling left right other
	run -0 link main.o -lleft -lright -lother -o app
	assert_equal "$output" ""
	rdcwrap verify app
}

@test "two libraries' sealed archives can have an inline function's table" {
	for name in left right; do
		echo "inline __device__ int look_up(int i) { static const int table[] = { 1, 2, 3 }; return table[i]; }
			__global__ void ${name}_kernel(int *out) { *out = look_up(*out); }
			extern \"C\" int ${name}_run() { ${name}_kernel<<<1, 1>>>(0); return 0; }" >$name.cu
		fixture $name.o $name.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC
		rdcwrap --emit-static-lib -o $name.a $name.o
		sealed_library $name $name.a
	done
	main_calling left right
	run -0 link main.o -lleft -lright -o app
	assert_equal "$output" ""
}
