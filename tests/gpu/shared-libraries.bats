#!/usr/bin/env bats
# Device calls across shared libraries, with the static and the shared CUDA runtime. base_next()
# counts up, `reset` makes it go from 100 in tens, and `calls` reads a managed count of the calls.

# shellcheck disable=SC2034 # shared.bash reads RUNTIME

load ../helpers
load ../shared-libraries/libraries

setup() {
	require_gpu
	isolate
}

# assert_runs EXPECTED LINK-ARG...: a program that calls each NAME of "NAME=VALUE ..." prints that.
assert_runs() {
	local pair names=()
	for pair in $1; do names+=("${pair%=*}"); done
	main_calling "${names[@]}" && "${@:2}" -o app && assert_equal "$(./app | xargs)" "$1"
}

plain_program() {
	g++ "$@" -L. "-Wl,-rpath,$PWD"
}

@test "a program calls into a library, and both see one copy of each variable" {
	for RUNTIME in static shared; do
		siblings
		assert_runs "left=1 base=2 reset=0 left=110 base=120 calls=4" link main.o left.o -lbase
		assert_runs "calls=0 base=1 left=2 calls=2" link main.o left.o -lbase
	done
}

@test "also when plain nvcc built the library, and it is stripped" {
	base_object
	user_object left base
	RUNTIME=shared plain_library base
	strip libbase.so
	RUNTIME=shared assert_runs "left=1 base=2 reset=0 left=110 base=120 calls=4" link main.o left.o -lbase

	module base && module left base
	plain_library base
	strip libbase.so
	assert_runs "left=3 base=1" link main.o left.o -lbase
}

@test "a plain library's managed variables are refused unless all share a runtime" {
	base_object && user_object left base && main_calling left calls
	plain_library base
	run link main.o left.o -lbase -o app
	assert_refused app "would crash on its __managed__ variables"
}

@test "a launch of a library's kernel is right with one runtime, and refused with two" {
	launcher_objects
	RUNTIME=shared library base
	RUNTIME=shared assert_runs "launcher=1 base=2" link main.o launcher.o -lbase
	run link main.o launcher.o -lbase -l:libcudart_static.a -o app
	assert_refused app "a CUDA runtime each"

	for own in 1 2; do
		launcher_objects -DOWN=$own
		library base && assert_runs "launcher=7 base=1" link main.o launcher.o -lbase
		plain_library base && assert_runs "launcher=7 base=1" link main.o launcher.o -lbase
	done
}

@test "one through a pointer is right with one runtime, and fails the process with two" {
	launcher_objects -DOWN=2 -DBY_POINTER
	RUNTIME=shared library base
	RUNTIME=shared assert_runs "launcher=1 base=2" link main.o launcher.o -lbase
	for maker in library plain_library; do
		$maker base && link main.o launcher.o -lbase -o app
		run -127 ./app
		assert_output "a CUDA runtime each"
	done
}

@test "the check for such a launch leaves no error for the program's destructors" {
	launcher_objects -DOWN=2 && plain_library base
	cat >last.c <<-'END'
		int printf(const char *, ...), cudaGetLastError(void), atexit(void (*)(void));
		static void last(void) { printf("error=%d\n", cudaGetLastError()); }
		int last_run(void) { return atexit(last); }
	END
	main_calling launcher last && gcc -c last.c && link main.o launcher.o last.o -lbase -o app
	assert_equal "$(./app | xargs)" "launcher=7 last=0 error=0"
}

@test "a launch that is given up fails nothing, and a lost one does though a catch follows" {
	for RUNTIME in static shared; do
		abandoning_objects && link main.o abandons.o -lbase -lguard -l:libcudart_static.a -o app
		run -0 ./app
		assert_equal "$output" base=1
	done
	RUNTIME=static abandoning_objects -DLOSES
	module other && RUNTIME=shared library other && main_calling other base abandons base
	for RUNTIME in static shared; do
		link main.o abandons.o -lbase -lother -lguard -o app
		run -127 ./app
		assert_output "which did not run"
	done
}

@test "a library and a program with different kinds of runtime share a managed variable" {
	RUNTIME=shared siblings
	assert_runs "left=1 calls=1" link main.o left.o -lbase -l:libcudart_static.a
	RUNTIME=static siblings
	RUNTIME=shared assert_runs "left=1 calls=1" link main.o left.o -lbase
}

@test "a diamond of four libraries, under rdcwrap's program and a plain one" {
	for RUNTIME in static shared; do
		diamond_of_libraries
		assert_runs "top=3 left=3 right=4 base=5 calls=5" link main.o -ltop -lleft -lright -lbase
		assert_runs "top=3 top=7" plain_program main.o -ltop
	done
}

@test "siblings share a variable" {
	for RUNTIME in static shared; do
		siblings
		assert_runs "left=1 right=2 reset=0 right=110 left=120 calls=4" link main.o -lleft -lright -lbase
	done
}

@test "an archive in both a library and the program has one copy" {
	base_object
	user_object left base
	user_object right base
	archive_each base
	for RUNTIME in static shared; do
		library left libbase.a
		assert_runs "left=1 right=2 reset=0 left=110 base=120 calls=4" link main.o right.o libbase.a -lleft
	done
}

@test "ctypes gives the right values with the user first, and the error with the base first" {
	for RUNTIME in static shared; do
		diamond_of_libraries
		assert_equal "$(ctypes_run top left base)" "top=3 left=3 base=4"
		run -127 ctypes_run base top
		assert_output "would exist twice"
	done
}

@test "stateless code works in any order, and under a plain program over siblings" {
	for RUNTIME in static shared; do
		diamond_of_libraries -DSTATELESS
		assert_equal "$(ctypes_run base left right top)" "base=7 left=7 right=7 top=14"
		assert_equal "$(ctypes_run top base)" "top=14 base=7"
		assert_runs "left=7 right=7 base=7" plain_program main.o -lleft -lright -lbase
	done
}

@test "a library's constructor can launch its kernels after a program has taken it over" {
	base_object
	user_object left base
	echo 'int base_run(void); __attribute__((constructor)) static void early(void) { base_run(); }' >early.c
	gcc -c -fPIC early.c
	for RUNTIME in static shared; do
		library base early.o
		assert_runs "left=2 base=3" link main.o left.o -lbase
	done
}

@test "the driver links the PTX of the program and the library for a GPU that neither was built for" {
	fixture base.o "$SOURCES/base.cu" nvcc -dc -arch=sm_75 -Xcompiler -fPIC
	fixture left.o "$SOURCES/user.cu" nvcc -dc -arch=sm_75 -Xcompiler -fPIC -DNAME=left -DFIRST=base
	library base
	assert_runs "left=1 base=2" link main.o left.o -lbase
}

@test "two builds of one source each run their own code" {
	for RUNTIME in static shared; do
		twins -Xcompiler -fPIC
		library one && library two
		assert_runs "one=1 two=2 one=2 two=4" link main.o -lone -ltwo
		assert_runs "two=2 one=1" plain_program main.o -ltwo -lone
	done

	twin_object one 1 -arch=sm_75 -Xcompiler -fPIC && twin_object two 2 -arch=sm_75 -Xcompiler -fPIC
	library one && library two
	assert_runs "one=1 two=2" link main.o -lone -ltwo
}

@test "so they do beside a program that takes one of them over" {
	private_object -DSTEP=2 && user_object right base && link -shared base.o right.o -Wl,-Bsymbolic-functions -o libtwo.so
	private_object && library base && user_object left base
	assert_runs "left=1 right=2 base=2 right=4" link main.o left.o -lbase -ltwo
}

@test "so they do if they export their kernel, but are hidden or bound symbolically" {
	local flags=(-Xcompiler "-fPIC,-fvisibility=hidden")
	twins "${flags[@]}"
	for name in one two; do
		rdcwrap -arch=sm_90 -shared "${flags[@]}" $name.o -o lib$name.so
	done
	assert_runs "one=1 two=2" link main.o -lone -ltwo

	twins -Xcompiler -fPIC "${EXPORT_KERNELS[@]}"
	library one && library two -Wl,-Bsymbolic
	assert_runs "one=1 two=2" link main.o -lone -ltwo
}

@test "two libraries with one kernel template each run their own code, with the remedy" {
	template_library one 1 && template_library two 2 -Wl,-Bsymbolic-functions
	assert_runs "one=1 two=2" link main.o -lone -ltwo
}

@test "and so they do in one image, whatever the template's code depends on" {
	local expected="left=111111 right=222222 base=1"
	for RUNTIME in static shared; do
		inline_siblings 2
		assert_runs "$expected" link main.o -lleft -lright -lbase
		assert_runs "$expected" link main.o left.o -lright -lbase
	done
	inline_siblings 2 -arch=sm_90 -G
	assert_runs "$expected" link main.o -lleft -lright -lbase
	inline_siblings 2 -arch=sm_90 "$(gencode lto_90)"
	assert_runs "$expected" rdcwrap -arch=sm_90 -dlto main.o left.o -L. -lright -lbase -Xlinker "-rpath,$PWD"
	inline_siblings 2 -arch=sm_75
	assert_runs "$expected" link main.o -lleft -lright -lbase
}

@test "so they do with nothing but LTO IR, or with IR on one side" {
	local expected="left=111111 right=222222 base=1"
	for RUNTIME in static shared; do
		ir_siblings 2
		assert_runs "$expected" link main.o -lleft -lright -lbase
		assert_runs "$expected" link main.o left.o -lright -lbase
	done
	inline_object left 1
	assert_runs "$expected" link main.o left.o -lright -lbase
	library left -lbase
	assert_runs "$expected" link main.o right.o -lleft -lbase
}

@test "LTO leaves each library its own inline functions, and one of each variable" {
	export INLINE=inlined.cu
	for forced in "" yes; do
		FORCED=$forced ir_siblings 2
		assert_runs "left=7001 right=14002 base=3 calls=3" link main.o -lleft -lright -lbase
	done
	ir_siblings 1
	assert_runs "left=7001 right=7001 base=3 calls=3" link main.o -lleft -lright -lbase
	ir_siblings 2 --use_fast_math
	assert_runs "left=7001 right=14002 base=3 calls=3" link main.o left.o -lright -lbase
	inline_siblings 2 -arch=sm_90 -dlto
	assert_runs "left=7001 right=14002 base=3 calls=3" link main.o -lleft -lright -lbase
}

@test "a kernel with bounds can call a function that another library's LTO made" {
	export INLINE=inlined.cu
	echo 'extern "C" __device__ double wide(double *);
		__global__ void __launch_bounds__(1024) bounded(int *out) { double a[50] = { 2 };
			if (!threadIdx.x) *out = wide(a); }
		extern "C" int bounded_run() { int *out, value = -1; cudaMalloc(&out, sizeof(int));
			bounded<<<1, 1024>>>(out); cudaMemcpy(&value, out, sizeof(int), cudaMemcpyDeviceToHost);
			return value; }' >bounded.cu
	ir_siblings 2 && ir_object callee "$SOURCES/callee.cu" && library right callee.o -lbase
	ir_object bounded bounded.cu
	assert_runs "bounded=17 left=7001 right=14002" link main.o bounded.o -lleft -lright
}

@test "a template's variable exists once, unless its first values differ" {
	export INLINE=values.cu
	inline_object left 1
	for kind in -arch=sm_90 "$ONLY_IR"; do
		for RUNTIME in static shared; do
			inline_object right 1 "$kind" && library right
			assert_runs "left=1111 right=2111 left=3111" link main.o left.o -lright
			inline_object right 2 "$kind" && library right
			assert_runs "left=1111 right=2222 left=3111" link main.o left.o -lright
		done
	done
}

@test "each file's host code reads its own of those, even if their symbol is exported" {
	base_object && user_object top base
	for RUNTIME in static shared; do
		RUNTIME=shared exported_values
		[[ $RUNTIME == shared ]] || library left
		for flags in -fuse-ld=bfd -Wl,-Bsymbolic "-fuse-ld=gold -Wl,-Bsymbolic"; do
			# shellcheck disable=SC2086 # one or two words
			library right base.o $flags
			for line in "left.o -lright" "-lleft -lright" "-lright -lleft"; do
				# shellcheck disable=SC2086 # two words
				assert_runs "left=1111 right=2222 left=3111" link main.o top.o $line
			done
		done
	done
}

@test "so it does through an inline function or a kernel template, with the remedy for those" {
	export RUNTIME=shared
	for way in -DBY_HELPER -DBY_VIRTUAL -DBY_TEMPLATE -DBY_LAUNCHER; do
		limit_objects $way "${EXPORT_KERNELS[@]}" && library base && library left -lbase && library right -lbase
		run link main.o -lleft -lright -lbase -o refused
		assert_refused refused "that file's limit<int>"
		limit_objects $way "${EXPORT_KERNELS[@]}" -Xcompiler -fvisibility=hidden && library right -lbase
		assert_runs "left=11 right=12 left=21 right=22" link main.o -lleft -lright -lbase
		assert_runs "left=11 right=12 left=21 right=22" link main.o left.o -lright -lbase
	done
	limit_objects -DBY_TEMPLATE "${EXPORT_KERNELS[@]}" && library right -lbase -Wl,-Bsymbolic-functions
	assert_runs "left=11 right=12 left=21 right=22" link main.o -lleft -lright -lbase
}

@test "with nothing else in common, nvcc's link gives wrong values for that, and ours is refused" {
	export RUNTIME=shared
	lone_limit_objects -DBY_HELPER && plain_library right
	nvcc -arch=sm_90 -cudart shared main.o left.o -L. -lright -Xlinker "-rpath,$PWD:$(cuda_library_dir)" -o native
	assert_equal "$(./native | xargs)" "left=11 right=2"
	library right
	run link main.o left.o -lright -o refused
	assert_refused refused "that file's limit<int>"

	lone_limit_objects -DBY_HELPER -Xcompiler -fvisibility=hidden && library right
	assert_runs "left=11 right=12" link main.o left.o -lright
}

@test "libraries whose host code looks up only other variables can change under their program" {
	export RUNTIME=shared
	counting_objects -DOTHER_LOOKUP=1 && library one && plain_library two
	assert_runs "one=1 two=1 one=2" link main.o -lone -ltwo
	counting_objects -DOTHER_LOOKUP=10 && library one && plain_library two
	assert_equal "$(./app | xargs)" "one=10 two=10 one=20"
}

@test "two libraries whose host code sees one variable have one, where without rdcwrap they do not" {
	export RUNTIME=shared
	counting_objects
	for maker in library plain_library; do
		$maker one && $maker two
		assert_runs "one=1 two=2 one=3" link main.o -lone -ltwo
	done
	plain_program main.o -lone -ltwo -o native
	[[ $(./native | xargs) != "one=1 two=2 one=3" ]]
}

@test "a library whose function clashes with the program's keeps its own variable" {
	counting_objects -DCLASHES && library one
	assert_runs "one=1 two=1 one=2" link main.o two.o -lone
}

@test "a plain library that cannot share an image keeps its own, where nothing calls into it" {
	export INLINE=values.cu RUNTIME=shared
	inline_object left 1 && inline_object right 2 && plain_library right
	assert_runs "left=1111 right=1222 left=2111" link main.o left.o -lright
}

@test "an inline function does not yield to another file's ordinary one, but a weak one does" {
	export INLINE=inlined.cu
	base_object && library base
	for kind in -arch=sm_90 "$ONLY_IR"; do
		inline_object left 1 "$kind" -DINLINE=__noinline__ && library left -lbase
		inline_object right 2 "$kind" '-DINLINE=inline __noinline__' && library right -lbase
		assert_runs "left=7001 right=14002" link main.o left.o -lright -lbase
		assert_runs "left=7001 right=14002" link main.o right.o -lleft -lbase
		inline_object right 2 "$kind" '-DINLINE=__attribute__((nv_weak))' && library right -lbase
		assert_runs "left=7001 right=7001" link main.o left.o -lright -lbase
	done
}

@test "nor does a program's where the driver links the PTX" {
	export INLINE=inlined.cu
	fixture base.o "$SOURCES/base.cu" nvcc -dc -arch=sm_75 -Xcompiler -fPIC && library base
	inline_object left 1 -arch=sm_75 -DINLINE=__noinline__ && library left -lbase
	inline_object right 2 -arch=sm_75 '-DINLINE=inline __noinline__'
	assert_runs "left=7001 right=14002" link main.o right.o -lleft -lbase
}

@test "IR from another folder has the same variables, and needs no relink" {
	local expected="left=1 base=2 offset=0 left=103 base=4 calls=4"
	mkdir moved && { echo && cat "$SOURCES/private.cu"; } >moved/private.cu
	ir_object base "$SOURCES/private.cu" && library base && user_object left base
	assert_runs "$expected" link main.o left.o -lbase
	cp base.o first.o && ir_object base moved/private.cu -DHOST_EDIT && library base
	assert_equal "$(./app | xargs)" "$expected"

	user_object right base && library left first.o && library right base.o
	assert_runs "left=1 right=2 offset=0 right=103 base=4 calls=4" link main.o -lleft -lright
}

@test "also where a library has the template twice, once in a copy of another's module" {
	base_object && library base && inline_object left 2 && inline_object right 2 && inline_object own 1
	library right left.o -lbase && library left -lbase
	assert_runs "own=111111 left=222222 right=222222" link main.o own.o -lleft -lright -lbase
}

@test "copies of a module from two folders have one of each variable" {
	base_object && moved_base_object && user_object left base && user_object right base
	for RUNTIME in static shared; do
		library left base.o && library right moved.o
		assert_runs "left=1 right=2 reset=0 right=110 left=120 calls=4" link main.o -lleft -lright
		assert_runs "left=1 right=2 reset=0 right=110 left=120 calls=4" link main.o left.o base.o -lright
	done

	mkdir elsewhere && { echo && cat "$SOURCES/private.cu"; } >elsewhere/private.cu
	for arch in sm_90 sm_75; do
		local flags=(nvcc -dc "-arch=$arch" -Xcompiler -fPIC)
		fixture base.o "$SOURCES/private.cu" "${flags[@]}" && fixture moved.o elsewhere/private.cu "${flags[@]}"
		fixture left.o "$SOURCES/user.cu" "${flags[@]}" -DNAME=left -DFIRST=base
		fixture right.o "$SOURCES/user.cu" "${flags[@]}" -DNAME=right -DFIRST=base
		library left base.o && library right moved.o
		assert_runs "left=1 right=2 offset=0 right=103 base=4 calls=4" link main.o -lleft -lright
	done
}

@test "builds that differ only in their archs have one of each variable under a plain program" {
	twin_object one 1 -arch=sm_90 -Xcompiler -fPIC && library one
	twin_object two 1 -arch=sm_90 -Xcompiler -fPIC "$(gencode sm_80)" && library two
	assert_runs "one=1 two=2 one=3" plain_program main.o -lone -ltwo
}

@test "one sealed archive in two libraries has one of each variable, where the link allows it" {
	base_object && user_object left base && user_object right base && module other
	rdcwrap --emit-static-lib -o all.a left.o right.o base.o other.o
	sealed_library left all.a -Wl,-u,right_run && sealed_library other all.a -Wl,-u,right_run
	assert_runs "left=1 right=2 other=1 left=3" link main.o -lleft -lother
}

@test "a variable exists once under -Bsymbolic, symbol versions and a version script" {
	base_object && user_object left base && user_object right base
	echo '{ global: *_run; local: *; };' >hide.map
	for flag in -Bsymbolic-functions -Bsymbolic --default-symver --version-script=hide.map; do
		library base "-Wl,$flag" && library left -lbase "-Wl,$flag"
		assert_runs "left=1 right=2 base=3 calls=3" link main.o right.o -lleft -lbase
		assert_runs "left=1 base=2" plain_program main.o -lbase -lleft
	done
}

@test "so it does with all of a distribution's flags at once, and stripped" {
	distributed_libraries
	RUNTIME=shared assert_runs "left=1 right=2 base=3 calls=3" link "${DISTRIBUTION[@]}" main.o right.o -lleft -lbase
}

@test "a library that is built again elsewhere keeps its static kernels and variables, and needs no relink" {
	local expected="left=1 base=2 offset=0 left=103 base=4 calls=4"
	user_object left base
	for RUNTIME in static shared; do
		private_object && library base
		assert_runs "$expected" link main.o left.o -lbase
		moved_private_object -DHOST_EDIT && library base
		assert_equal "$(./app | xargs)" "$expected"
	done
}

@test "that holds where the driver links the PTX too" {
	local expected="left=1 base=2 offset=0 left=103" flags=(nvcc -dc -arch=sm_75 -Xcompiler -fPIC)
	fixture left.o "$SOURCES/user.cu" "${flags[@]}" -DNAME=left -DFIRST=base
	fixture base.o "$SOURCES/private.cu" "${flags[@]}"
	library base
	assert_runs "$expected" link main.o left.o -lbase
	fixture base.o "$SOURCES/private.cu" "${flags[@]}" -DHOST_EDIT
	library base
	assert_equal "$(./app | xargs)" "$expected"
}
