#!/usr/bin/env bats
# The files of one image each keep their own code for a template or an inline function.

load ../helpers
load libraries

# bats test_tags=toolkits
@test "a library's copy gets another name just where its code differs" {
	inline_siblings 1
	link main.o -lleft -lright -o app
	assert_equal "$(renamed_in app)" by_static

	inline_siblings 2
	run -0 link main.o -lleft -lright -o app
	assert_equal "$output" ""
	assert_equal "$(renamed_in app)" "$RENAMED"
	assert_equal "$(cuobjdump -symbols app | grep -c ' [_Z][Za]TV5Digit$')" 2
	assert_equal "$(cuobjdump -symbols app | grep -c ' [_Z][Za]8add_tensPi$')" 2
	rdcwrap verify app

	link main.o left.o -lright -lbase -o app
	assert_equal "$(renamed_in app)" "$RENAMED"
}

@test "so it does with debug information, LTO, a newer arch, and in the PTX for the driver" {
	for flag in -G "$(gencode sm_100)" "$(gencode lto_90)"; do
		inline_siblings 2 -arch=sm_90 "$flag"
		rdcwrap -arch=sm_90 -dlto main.o left.o -L. -lright -lbase -Xlinker "-rpath,$PWD" -o app
		assert_equal "$(renamed_in app)" "$RENAMED"
		link main.o -lleft -lright -o app
		assert_equal "$(renamed_in app)" "$RENAMED"
	done
	inline_siblings 2 -arch=sm_90 -Xfatbin -compress=false
	link main.o -lleft -lright -o app
	assert_contains "$(strings app)" ".entry Za7by_code" ".entry _Z7by_code" ".func Za8add_tens"
}

@test "a template that calls an extern template goes with its own library's" {
	cat >source.cu <<-'END'
		template <class T> __device__ T next(T);
		extern template __device__ int next<int>(int);
		template <class T> __global__ void caller(T *out) { *out = next(*out); }
		extern "C" int RUN() { caller<<<1, 1>>>((int *)0); return 0; }
	END
	echo 'int FIRST() { return 0; }
		template <class T> __device__ T next(T x) { return x + VALUE; }
		template __device__ int next<int>(int);' >next.cu
	pair_from source.cu -arch=sm_90 && library base
	for value in 1 2; do
		fixture one.o next.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC -DFIRST=one -DVALUE=1
		fixture two.o next.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC -DFIRST=two -DVALUE=$value
		library left one.o -lbase && library right two.o -lbase
		link main.o -lleft -lright -o app
		assert_equal "$(renamed_in app)" "$([[ $value == 1 ]] || echo caller)"
	done
}

@test "__shared__ arrays whose sizes differ by one are kept apart" {
	echo 'template <class T> __global__ void scratch(T *out) { __shared__ char b[31 + VALUE]; *out = b[*out]++; }
		extern "C" int RUN() { scratch<<<1, 1>>>((int *)0); return 0; }' >source.cu
	pair_from source.cu -arch=sm_90 && library right base.o
	run -0 link main.o left.o -lright -o app --rdcwrap-explain
	assert_output "::b gets another name"
}

@test "a plain library is not refused for code that was compiled alike" {
	export RUNTIME=shared
	cat >source.cu <<-'END'
		#undef VALUE
		#include <thrust/execution_policy.h>
		#include <thrust/reduce.h>
		static __device__ const int table[4] = { 1, 2, 3, 4 };
		static __device__ __noinline__ int look_up(int *at) { return table[*at]; }
		template <class T> __global__ void reader(T *out) { *out = look_up(out); }
		extern "C" int RUN() { int *p = 0; reader<<<1, 1>>>(p); return thrust::reduce(thrust::device, p, p); }
	END
	for flags in "-arch=sm_90 -G" -arch=compute_90; do
		# shellcheck disable=SC2086 # one or two words
		pair_from source.cu -std=c++17 $flags
		plain_library right base.o
		link main.o left.o -lright --rdcwrap-archs=sm_90 -o app
		assert_equal "$(renamed_in app)" ""
	done
}

@test "a library that is taken over again gets the names of the last link" {
	inline_siblings 2 && inline_object top 3 && library top -Wl,--no-as-needed -lleft -lright -lbase
	inline_object own 2 && main_calling own top left right
	link main.o own.o -ltop -lleft -lright -lbase -o app
	assert_equal "$(registrations app | sed -nE 's/^kernel (..)7by_code.*/\1/p' | sort | xargs)" "Za Zb _Z _Z"
}

@test "a module that two libraries have goes with the first, whichever copy is linked" {
	inline_siblings 1 && inline_object own 1 && library right left.o -lbase
	link main.o own.o -lleft -lright -lbase -o app
	assert_equal "$(registrations app | sed -nE 's/^kernel (..)9by_static.*/\1/p' | sort | xargs)" "Za Za Zb _Z"
}

@test "a plain library keeps its names, so only one of them may differ" {
	export RUNTIME=shared
	inline_siblings 2
	nvcc -arch=sm_90 -shared -cudart shared right.o base.o -o libright.so
	link main.o -lleft -lright -lbase -o app
	assert_equal "$(renamed_in app)" "$RENAMED"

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

@test "an inline function of C that differs and is not inlined is refused" {
	export INLINE=inlined.cu
	local flags=(-DC_NAME '-DINLINE=inline __noinline__')
	for kind in -arch=sm_90 "$ONLY_IR"; do
		inline_siblings 1 "$kind" "${flags[@]}"
		link main.o -lleft -lright -o app
		inline_siblings 2 "$kind" "${flags[@]}"
		run link main.o -lleft -lright -o app
		assert_refused app "libright.so: its function scaled has other code in" "make it static"
	done
}

@test "an inline function does not yield to another file's ordinary one, but a weak one does" {
	export INLINE=inlined.cu
	scaled_in() { cuobjdump -symbols "$1" | grep -oE '[_Z][Za]6scaledi$' | sort -u | xargs; }
	base_object && library base && main_calling left right
	for kind in -arch=sm_90 "$ONLY_IR"; do
		inline_object left 1 "$kind" -DINLINE=__noinline__ && library left -lbase
		inline_object right 2 "$kind" '-DINLINE=inline __noinline__' && library right -lbase
		for line in "-lleft -lright" "left.o -lright" "right.o -lleft"; do
			# shellcheck disable=SC2086 # two words
			link main.o $line -lbase -o app
			assert_equal "$(scaled_in app)" "Za6scaledi _Z6scaledi"
		done
		inline_object right 2 "$kind" '-DINLINE=__attribute__((nv_weak))' && library right -lbase
		link main.o left.o -lright -lbase -o app
		assert_equal "$(scaled_in app)" _Z6scaledi
	done
}
