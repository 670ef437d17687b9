#!/usr/bin/env bats
# The files of one image each keep their own code for a template or an inline function.

load ../helpers
load libraries

# The kernel templates that FILE registers, in their order, with a + for each that has another name.
templates_of() {
	registrations "$1" | sed -nE 's/^kernel (_Z|(..))[0-9]+(by_[a-z]+|alike).*/\3\2/p' |
		sed -E 's/Z[a-z]$/+/' | sort | xargs
}

KEPT="alike alike by_bounds by_bounds by_call by_call by_code by_code by_scratch by_scratch"
RENAMED="alike alike by_bounds by_bounds+ by_call by_call+ by_code by_code+ by_scratch by_scratch+"

# bats test_tags=toolkits
@test "a library's copy gets another name just where its code differs" {
	inline_siblings 1
	link main.o -lleft -lright -o app
	assert_equal "$(templates_of app)" "$KEPT"

	inline_siblings 2
	run -0 link main.o -lleft -lright -o app
	assert_equal "$output" ""
	assert_equal "$(templates_of app)" "$RENAMED"
	assert_equal "$(cuobjdump -symbols app | grep -c ' [_Z][Za]8add_tensPi$')" 2
	rdcwrap verify app

	link main.o left.o -lright -lbase -o app
	assert_equal "$(templates_of app)" "$RENAMED"
}

@test "so it does with debug information, LTO, a newer arch, and in the PTX for the driver" {
	for flag in -G "$(gencode sm_100)" "$(gencode lto_90)"; do
		inline_siblings 2 -arch=sm_90 "$flag"
		rdcwrap -arch=sm_90 -dlto main.o left.o -L. -lright -lbase -Xlinker "-rpath,$PWD" -o app
		assert_equal "$(templates_of app)" "$RENAMED"
		link main.o -lleft -lright -o app
		assert_equal "$(templates_of app)" "$RENAMED"
	done
	inline_siblings 2 -arch=sm_90 -Xfatbin -compress=false
	link main.o -lleft -lright -o app
	assert_contains "$(strings app)" ".entry Za7by_code" ".entry _Z7by_code" ".func Za8add_tens"
}

@test "a library that is taken over again gets the names of the last link" {
	inline_siblings 2 && inline_object top 3 && library top -Wl,--no-as-needed -lleft -lright -lbase
	inline_object own 2 && main_calling own top left right
	link main.o own.o -ltop -lleft -lright -lbase -o app
	assert_equal "$(registrations app | sed -nE 's/^kernel (..)7by_code.*/\1/p' | sort | xargs)" "Za Zb _Z _Z"
}

@test "a plain library keeps its names, so only one of them may differ" {
	export RUNTIME=shared
	inline_siblings 2
	nvcc -arch=sm_90 -shared -cudart shared right.o base.o -o libright.so
	link main.o -lleft -lright -lbase -o app
	assert_equal "$(templates_of app)" "$RENAMED"

	run link main.o left.o -lright -o mixed
	assert_refused mixed "libright.so: its kernel void by_" "has other code in left.o" "link it through rdcwrap"
}

@test "a library that needed its identity for that may not come back without one" {
	export RUNTIME=shared
	base_object && inline_object left 1 && inline_object right 2 && main_calling left right
	library right base.o
	link main.o left.o -lright -o app
	plain_library right base.o
	run -127 ./app
	assert_output "libright.so has changed since"
}
