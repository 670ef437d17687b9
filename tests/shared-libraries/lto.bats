#!/usr/bin/env bats
# Libraries with LTO IR get the same guarantees as those with machine code.

load ../helpers
load libraries

# The multiples of 7001 that the machine code of the function NAME in FILE has.
constants_in() {
	cuobjdump -sass -fun "$2" "$1" 2>/dev/null | grep -owE '0x(1b59|36b2)' | sort -u | xargs printf '%d\n' | xargs
}

assert_each_has_its_own() {
	assert_equal "$(constants_in "$1" left_kernel) $(constants_in "$1" right_kernel)" "7001 14002"
}

# bats test_tags=toolkits
@test "libraries with nothing but IR each keep their own templates" {
	ir_siblings 2
	run -0 link main.o -lleft -lright -o app
	assert_equal "$output" ""
	assert_equal "$(renamed_in app)" "$RENAMED"
	assert_equal "$(cuobjdump -symbols app | grep -c ' [_Z][Za]7by_codeIiEvPT_$')" 2
	rdcwrap verify app

	link main.o left.o -lright -lbase -o app
	assert_equal "$(renamed_in app)" "$RENAMED"
}

# bats test_tags=toolkits
@test "and their own inline functions, which LTO would merge before it inlines them" {
	export INLINE=inlined.cu
	for forced in "" yes; do
		FORCED=$forced ir_siblings 2
		link main.o -lleft -lright -o app
		assert_each_has_its_own app
	done
}

@test "so do those whose PTX or machine code does not show the functions" {
	export INLINE=inlined.cu
	inline_siblings 2 -arch=sm_90 -dlto
	link main.o -lleft -lright -o app
	assert_each_has_its_own app

	inline_siblings 2 -arch=sm_90 "$ONLY_IR"
	rdcwrap -arch=sm_90 -dlto main.o left.o -L. -lright -lbase -o app
	assert_each_has_its_own app
}

@test "so do those of C, and those that another library has as an ordinary function" {
	export INLINE=inlined.cu
	ir_siblings 1
	for pair in '-DINLINE=inline:-DINLINE=inline' '-DINLINE=:-DINLINE=__forceinline__' \
		'-Dscaled=cudaScaled:-Dscaled=cudaScaled'; do
		inline_object left 1 "$ONLY_IR" -DC_NAME "${pair%:*}" && library left -lbase
		inline_object right 2 "$ONLY_IR" -DC_NAME "${pair#*:}" && library right -lbase
		link main.o -lleft -lright -o app
		assert_each_has_its_own app
	done
}

@test "a program's IR is kept apart from a library's machine code, and the other way round" {
	base_object && library base && main_calling left right
	inline_object left 1 "$ONLY_IR" && inline_object right 2 && library right -lbase
	link main.o left.o -lright -lbase -o app
	assert_equal "$(renamed_in app)" "alike $RENAMED"

	library left -lbase
	link main.o right.o -lleft -lbase -o app
	assert_equal "$(renamed_in app)" "alike $RENAMED"
}

@test "where all is alike, LTO inlines across the libraries" {
	export INLINE=inlined.cu
	ir_siblings 1
	link main.o -lleft -lright -o app
	refute_contains "$(cuobjdump -symbols app)" base_next
}

@test "where it is not, LTO still inlines within each, and keeps to its limit on registers" {
	export INLINE=inlined.cu
	echo 'extern "C" __device__ double wide(double *); extern "C" __device__ int small();
		extern "C" __global__ void caller(double *p) { *p = wide(p); }
		extern "C" __global__ void short_caller(int *p) { *p = small(); }' >caller.cu
	ir_siblings 1 -maxrregcount=40
	ir_object callee "$SOURCES/callee.cu" -maxrregcount=40 && ir_object caller caller.cu -maxrregcount=40
	library right caller.o callee.o -lbase
	link main.o -lleft -lright -o app
	assert_contains "$(cuobjdump -res-usage app | grep -A1 'Function caller:')" REG:40
	refute_contains "$(cuobjdump -sass -fun short_caller app 2>&1)" CALL
}

# bats test_tags=toolkits
@test "a function is held to the registers of a kernel in another file that calls it" {
	export INLINE=inlined.cu
	echo 'extern "C" __device__ double wide(double *);
		extern "C" __global__ void BOUNDS caller(double *p) { *p = wide(p); }' >caller.cu
	ir_siblings 2 && ir_object callee "$SOURCES/callee.cu" && library right callee.o -lbase
	for case in '-DBOUNDS=__launch_bounds__(1024) 64' '-DBOUNDS=__launch_bounds__(200\,3) 80' '-DBOUNDS= -maxrregcount=48 48'; do
		# shellcheck disable=SC2086 # one or two words
		ir_object caller caller.cu ${case% *}
		run -0 link main.o caller.o -lleft -lright -o app
		assert_equal "$output" ""
		assert_contains "$(cuobjdump -res-usage app | grep -A1 'Function caller:')" "REG:${case##* }"
	done
}

@test "libraries with different floating-point options can share an image" {
	export INLINE=inlined.cu
	ir_siblings 2 --use_fast_math
	link main.o -lleft -lright -o app
	assert_each_has_its_own app
}

@test "each arch gets its own code, with or without IR for it" {
	local flags=("$(gencode sm_80)" "$(gencode lto_90)" "$(gencode lto_100)")
	ir_object base "$SOURCES/base.cu" "${flags[0]}" "${flags[2]}" && library base && main_calling left right
	inline_object left 1 "${flags[@]}" && inline_object right 2 "${flags[@]}" && library right -lbase
	link main.o left.o -lright -lbase -o app
	assert_contains "$(registrations app)" "kernel "{_Z,Za}"7by_codeIiEvPT_ sm_80,sm_90,sm_100"
}

# bats test_tags=toolkits
@test "a library of IR that is built in another folder serves its program until its code changes" {
	ir_object base "$SOURCES/private.cu" -lineinfo && library base
	user_object left base && main_calling left base
	link main.o left.o -lbase -o app
	run -0 registrations app
	local before=$output

	mkdir moved && { echo && cat "$SOURCES/private.cu"; } >moved/other.cu
	ir_object base moved/other.cu -lineinfo -DHOST_EDIT && library base
	assert_equal "$(registrations app)" "$before"

	for change in -DSTEP=2 -maxrregcount=40; do
		ir_object base moved/other.cu -lineinfo $change && library base
		run -127 ./app
		assert_output "libbase.so has changed since"
	done
}

# bats test_tags=toolkits
@test "copies of IR from two folders are one" {
	mkdir moved && cp "$SOURCES"/{base.cu,launch.cuh} moved && echo >>moved/base.cu
	ir_object base "$SOURCES/base.cu" && ir_object moved moved/base.cu
	user_object left base && user_object right base && main_calling left right
	library left base.o && library right moved.o
	run -0 link main.o -lleft -lright -o app
	assert_equal "$output" ""
	assert_linked app sm_90 base base left right
}

@test "IR is read once, and not at all where nothing is compared" {
	export INLINE=inlined.cu
	ir_siblings 1
	run -0 link main.o left.o -lright -lbase -o app --rdcwrap-explain
	assert_output "reading of the LTO IR of left.o for sm_90: the result is in the cache"
	refute_contains "$(grep running <<<"$output")" -emit-ptx

	run -0 link main.o left.o right.o base.o -o app --rdcwrap-explain
	refute_contains "$output" "reading of"
	run -0 link main.o -lleft -o app -Wl,--unresolved-symbols=ignore-all --rdcwrap-explain
	refute_contains "$output" "reading of"
}

@test "a dry run lists each file's LTO, and a fault in one is the device link's" {
	export INLINE=inlined.cu
	ir_siblings 2
	run -0 link main.o left.o -lright -lbase -o app --rdcwrap-dry-run
	assert_output "# LTO of left.o for sm_90" "# LTO of ./libright.so for sm_90"
	[[ ! -e app ]]

	ir_object other "$SOURCES/user.cu" -DNAME=other -DFIRST=base -fmad=false
	run link main.o left.o other.o -lright -lbase -o app
	[[ $status != 0 && ! -e app ]]
	assert_equal "$output" "nvlink fatal   : Cicc option values for '-fmad' do not match"
}

@test "a template's variable in IR is found in a sealed archive" {
	export INLINE=values.cu
	inline_object left 1 "$ONLY_IR" && inline_object right 1 "$ONLY_IR" && main_calling left right
	rdcwrap --emit-static-lib -o sealed.a left.o
	run link main.o right.o sealed.a -o app
	assert_refused app "would exist twice"
}

@test "what headers leave in every file is no reason to take a library over, nor to relink" {
	echo 'struct Tag {};
		constexpr Tag tag{};
		inline __host__ __device__ int by_tag(Tag, int x) { static constexpr long size = 128; return x + size; }
		#ifdef HOST_EDIT
		inline __host__ __device__ int pass() { return by_tag(tag, 1); }
		int more() { return pass(); }
		#endif
		template <class T> __global__ void kernel(T *out) { *out = by_tag(tag, *out); }
		extern "C" int RUN() { kernel<<<1, 1>>>((int *)0); return 0; }' >source.cu
	main_calling left right
	for flags in -arch=sm_90 "-arch=sm_90 -G" "$ONLY_IR"; do
		# shellcheck disable=SC2206 # one or two words
		local compile=(source.cu nvcc -dc -Xcompiler -fPIC $flags)
		fixture left.o "${compile[@]}" -DRUN=left_run
		fixture right.o "${compile[@]}" -DRUN=right_run && library right
		link main.o left.o -lright -o app
		assert_equal "$(registrations app | grep -c '^image')" 2

		run -0 rdcwrap inspect --json libright.so
		local identity
		identity=$(grep -o '"identity": *"[0-9a-f]*"' <<<"$output")
		fixture right.o "${compile[@]}" -DRUN=right_run -DHOST_EDIT && library right
		assert_contains "$(rdcwrap inspect --json libright.so)" "$identity"
	done
}
