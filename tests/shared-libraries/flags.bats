#!/usr/bin/env bats
# Libraries that rdcwrap links share their device code under the flags that distributions use.

load ../helpers
load libraries

@test "a chain of libraries registers once under each flag and linker" {
	base_object && user_object left base && user_object top left && main_calling top
	echo 'V1 { global: *_run; }; V2 { local: *; } V1;' >named.map
	echo '{ global: *_run; local: *; };' >hide.map
	for linker in bfd gold lld mold; do
		for flag in -Bsymbolic-functions --version-script=hide.map --version-script,named.map; do
			library base -fuse-ld=$linker "-Wl,$flag,--as-needed"
			library left -fuse-ld=$linker "-Wl,$flag,--as-needed" -lbase
			link -fuse-ld=$linker main.o top.o -Wl,--as-needed -lleft -o app
			assert_linked app sm_90 base left top
		done
	done
}

@test "so it does with all of a distribution's flags at once, and stripped" {
	distributed_libraries
	main_calling left right base
	RUNTIME=shared link "${DISTRIBUTION[@]}" main.o right.o -lleft -lbase -o app
	strip app
	assert_linked app sm_90 left right
	main_calling left base
	g++ main.o -L. -lbase -lleft "-Wl,-rpath,$PWD" -o app
	assert_linked app sm_90 left
}

@test "and under nvcc's flag for hidden visibility" {
	private_object -Xcompiler -fvisibility=hidden && user_object left base && main_calling left
	rdcwrap -arch=sm_90 -shared -Xcompiler -fvisibility=hidden base.o -o libbase.so
	link main.o left.o -lbase -o app
	assert_linked app sm_90 left
}

@test "a version script keeps its meaning, in each of its forms" {
	siblings
	for script in '{ local: *; };' '/* { */ { left_run; };' $'# {\nV { global : left_run; local: *; };' 'V { };'; do
		echo "$script" >exports.map
		library left -lbase -Wl,--version-script=exports.map
		assert_equal "$(cat exports.map)" "$script"
		assert_linked libleft.so sm_90 base left
		[[ $script != *local* ]] || refute_contains "$(nm -D --defined-only libleft.so)" left_next rdcwrap_device_code
	done
}

@test "so does one in a linker script, or that an abbreviated option names" {
	siblings
	echo '{ global: left_run; local: *; };' >exports.map
	echo 'INPUT(left.o) VERSION /* { */ { V1 { global: left_run; local: *; }; }' >exports.ld
	for words in "exports.ld" "left.o -Wl,--version-scr=exports.map" "left.o -Wl,-version-scr,exports.map"; do
		# shellcheck disable=SC2086 # one or two words
		link -shared -fuse-ld=bfd $words -lbase -o libleft.so
		assert_linked libleft.so sm_90 base left
		refute_contains "$(nm -D --defined-only libleft.so)" left_next
	done
}

@test "libraries with one file name and no soname are told apart" {
	module base && module other && module top base other && main_calling top
	mkdir one two
	link -shared base.o -o one/libpart.so && link -shared other.o -o two/libpart.so
	link main.o top.o one/libpart.so two/libpart.so -o app
	assert_linked app sm_90 base other top

	module other -DVALUE=2 && link -shared other.o -o two/libpart.so
	run -127 ./app
	assert_output "two/libpart.so has changed since"
}

@test "hidden libraries with one archive in each keep their own copies" {
	base_object && user_object left base && user_object right base && main_calling left right
	echo '{ global: *_run; local: *; };' >hide.map
	library left base.o -Wl,--version-script=hide.map
	library right base.o -Wl,--version-script=hide.map
	link main.o -lleft -lright -o app
	run -0 registrations app
	assert_output "image libleft.so linked" "image libright.so linked"
	refute_output "image app"
}
