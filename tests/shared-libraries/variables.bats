#!/usr/bin/env bats
# A template's variable, which every file that uses it defines, exists once where it can and should.

load ../helpers
load libraries

# The variables that FILE has under another name than their own.
renamed_variables_in() {
	cuobjdump -symbols "$1" | sed -nE 's/.* Z[a-z](Z10from_tablei?E)?[0-9]+(table|tens|hundreds|count|thousand)(IiE)?$/\2/p' |
		sort -u | xargs
}

# bats test_tags=toolkits
@test "a template's variable exists once, unless its first values differ" {
	export INLINE=values.cu RUNTIME=shared
	main_calling left right && inline_object left 1
	echo '{ local: _Z4tens*; _Z8hundreds*; };' >hide.map
	for kind in -arch=sm_90 -arch=compute_90 "$ONLY_IR"; do
		for value in 1 2; do
			inline_object right $value "$kind" && library right --rdcwrap-archs=sm_90 -Wl,--version-script=hide.map
			link main.o left.o -lright -o app
			assert_equal "$(renamed_variables_in app)" "$([[ $value == 1 ]] || echo hundreds table tens)"
			assert_equal "$(registrations app | grep -c '^image')" 1
		done
		assert_contains "$(registrations app)" "variable Za4tensIiE" "Za8hundredsIiE"
	done
}

# bats test_tags=toolkits
@test "a first value is the same in any kind of code, whatever its type and whatever it points to" {
	export INLINE=first-values.cu RUNTIME=shared
	main_calling left right && inline_object left 1
	for kind in "-arch=sm_90 -G" "-arch=sm_90 --use_fast_math" -arch=compute_90 "$ONLY_IR"; do
		for value in 1 2; do
			# shellcheck disable=SC2086 # one or two words
			inline_object right $value $kind && library right --rdcwrap-archs=sm_90
			link main.o left.o -lright -o app
			assert_equal "$(registrations app | sed -nE 's/^variable Za[0-9]+([a-z_]+).*/\1/p' | sort | xargs)" \
				"$([[ $value == 1 ]] || echo other_function other_order other_place other_text)"
		done
	done
}

@test "libraries that agree on a first value share the variable, whichever comes first" {
	export INLINE=values.cu
	inline_object left 1 && inline_object right 2 && inline_object top 2 && main_calling own left right top
	library left && library right && library top && inline_object own 1
	link main.o own.o -lleft -lright -ltop -o app
	assert_equal "$(registrations app | sed -nE 's/^variable (..)4tens.*/\1/p' | sort | xargs)" "Za Za _Z _Z"
}

# bats test_tags=toolkits
@test "each file's host code names its own of two such variables, even if their symbol is exported" {
	export INLINE=values.cu RUNTIME=shared
	main_calling left right && exported_values && base_object && user_object top base
	for linker in bfd gold lld mold; do
		for flag in -z,now -z,norelro -Bsymbolic; do
			library right base.o -fuse-ld=$linker -Wl,$flag
			for line in "left.o -lright" "-lleft -lright" "-lright -lleft"; do
				# shellcheck disable=SC2086 # two words
				run -0 link main.o top.o $line -o app
				assert_equal "$output" ""
				run -0 registrations app
				assert_output "variable Za4tensIiE" "variable _Z4tensIiE" "Za8hundredsIiE"
				run -0 ./app
				refute_output "=-2"
			done
		done
	done
}

# bats test_tags=toolkits
@test "a link is refused where one file would reach its variable through the other's inline function" {
	export RUNTIME=shared
	for flags in -DBY_HELPER "-DBY_HELPER $(exporting_flags)" -DBY_STATIC "-DBY_CONSTRUCTOR -O2" -DBY_LAUNCHER; do
		# shellcheck disable=SC2086 # several words
		limit_objects $flags && library base && library left -lbase
		library right -lbase -Wl,--gc-sections && strip libleft.so libright.so
		for first in left.o -lleft; do
			run link main.o $first -lright -lbase -o refused
			assert_refused refused "libright.so: it would use " "that file's limit<int>" -fvisibility=hidden
		done
		library right -lbase -Wl,-Bsymbolic-functions
		run -0 link main.o -lleft -lright -lbase -o app
		assert_equal "$output" ""
		assert_contains "$(registrations app)" "variable Za5limitIiE"
	done
}

@test "so it is where they share nothing else, since an image for each would be as wrong" {
	export RUNTIME=shared
	lone_limit_objects -DBY_HELPER && library right
	run link main.o left.o -lright -o refused
	assert_refused refused "place<int>()" "that file's limit<int>"

	lone_limit_objects -DBY_HELPER -Xcompiler -fvisibility=hidden && library right
	run -0 link main.o left.o -lright -o app
	assert_equal "$output" ""
}

@test "so it is through the other's data, unless that is hidden" {
	export RUNTIME=shared
	for way in "-DBY_VIRTUAL -Bsymbolic-functions vtable" "-DBY_TABLE -Bsymbolic table"; do
		read -r macro flag name <<<"$way"
		limit_objects "$macro" && library base && library right -lbase "-Wl,$flag"
		run link main.o left.o -lright -lbase -o refused
		assert_refused refused "$name" "that file's limit<int>"

		limit_objects "$macro" -Xcompiler -fvisibility=hidden && library right -lbase
		link main.o left.o -lright -lbase -o app
	done
}

@test "so it is through a kernel template, and where the first library is a plain one" {
	export RUNTIME=shared
	limit_objects -DBY_TEMPLATE "${EXPORT_KERNELS[@]}" && library base && library right -lbase
	run link main.o left.o -lright -lbase -o refused
	assert_refused refused "read_limit<int>" "in left.o"
	library right -lbase -Wl,-Bsymbolic-functions && link main.o left.o -lright -lbase -o app
	run -0 registrations app
	assert_output "kernel Za10read_limit" "variable Za5limitIiE"

	limit_objects -DBY_HELPER && plain_library left base.o && library right base.o
	run link main.o -lleft -lright -o refused
	assert_refused refused "place<int>()" libleft.so
}

@test "it is not if the first values agree, or the function is hidden or uses no such variable" {
	export RUNTIME=shared
	echo '{ local: _Z5place*; };' >hide.map
	limit_objects -DBY_HELPER && library base && library right -lbase -Wl,--version-script=hide.map
	link main.o left.o -lright -lbase -o app

	limit_objects -DBY_HELPER -UVALUE -DVALUE=1 && library right -lbase
	link main.o left.o -lright -lbase -o app
	assert_equal "$(registrations app | grep -c '^variable Za')" 0

	limit_objects -DOTHER_KERNEL "${EXPORT_KERNELS[@]}" && library right -lbase
	link main.o left.o -lright -lbase -o app
	assert_contains "$(registrations app)" "variable Za5limitIiE"
}

@test "-Bsymbolic does not keep that of two builds of one source apart, where one runtime looks it up" {
	echo '__global__ void first() {} template <class T> __device__ T limit = VALUE;
		static __global__ void read_limit(int *out) { *out = limit<int>; }
		extern "C" int RUN() { int value; read_limit<<<1, 1>>>(0); return LOOKUP; }' >twin.cu
	link_twins() {
		local name value=0
		for name in one two; do
			fixture $name.o twin.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC "${EXPORT_KERNELS[@]}" \
				-DRUN=${name}_run -DVALUE=$((++value)) "-DLOOKUP=$1" && library $name -Wl,-Bsymbolic || return
		done
		link main.o -lone -ltwo -o "$2"
	}
	lookup='cudaMemcpyFromSymbol(&value\,limit<int>\,4)'
	main_calling one two
	RUNTIME=static link_twins "$lookup" app
	RUNTIME=shared link_twins 0 app
	RUNTIME=shared run link_twins "$lookup" refused
	assert_refused refused "it would use the limit<int> of ./libone.so" "hide that name"
	refute_output -Bsymbolic
}

@test "the library's references are read-only again afterwards" {
	export INLINE=values.cu RUNTIME=shared
	exported_values && library right -Wl,-z,relro,-z,now
	echo 'int system(const char *); int maps_run(void) { return system("cat /proc/$PPID/maps"); }' >maps.c
	gcc -c maps.c && main_calling left right maps
	access_to_library() { ./app | awk '/libright.so/ { print $2, $3 }'; }
	link main.o maps.o left.o -lright -o app
	assert_contains "$(registrations app)" "variable Za4tensIiE"
	after=$(access_to_library)
	inline_object left 2 "${EXPORT_KERNELS[@]}" && link main.o maps.o left.o -lright -o app
	assert_equal "$after" "$(access_to_library)"
}

@test "an exported variable that host code leaves alone gets another name too" {
	echo 'template <class T> __device__ T first = VALUE;
		extern "C" __global__ void RUN(int *out) { *out = first<int>; }' >source.cu
	pair_from source.cu -arch=sm_90 "${EXPORT_KERNELS[@]}" && library base && library right -lbase
	run -0 link main.o left.o -lright -lbase -o app --rdcwrap-explain
	assert_output "first<int> gets another name"
}

@test "a plain library keeps its own table, but is refused for a variable that it registers" {
	export INLINE=values.cu RUNTIME=shared
	main_calling left right && inline_object left 1 && inline_object right 2
	base_object && user_object top base && plain_library right base.o
	run link main.o left.o top.o -lright -o app
	assert_refused app "libright.so: its variable " "has another first value in left.o"

	echo 'inline __device__ int at(int i) { static const int table[] = { 5, VALUE, 7 }; return table[i]; }
		extern "C" __global__ void RUN(int *out) { *out = at(*out); }' >source.cu
	pair_from source.cu -arch=sm_90 "${EXPORT_KERNELS[@]}" && plain_library right base.o
	run -0 link main.o left.o -lright -o app --rdcwrap-explain
	assert_output "::table gets another name"
}

@test "that is only if its device code is called: a shared variable alone leaves it its own image" {
	export INLINE=values.cu RUNTIME=shared
	main_calling left right && inline_object left 1 && inline_object right 2 && plain_library right
	run -0 link main.o left.o -lright -o app
	assert_output "warning: ./libright.so: as without rdcwrap, its " "is not that of left.o"
	assert_equal "$(registrations app | grep -c '^image')" 2

	inline_object left 1 -DC_TABLE && inline_object right 2 -DC_TABLE && library right
	run -0 link main.o left.o -lright -o app
	assert_equal "$(registrations app | grep -c '^image')" 2
}

# bats test_tags=toolkits
@test "so it keeps its own wherever one image fails, since the link works without rdcwrap" {
	counting_objects -DCLASHES && library one
	run -0 link main.o two.o -lone -o app
	assert_output "warning: ./libone.so: as without rdcwrap, its total<int> is not that of two.o"
	assert_equal "$(registrations app | grep -c '^image')" 2
	run -0 link main.o two.o -lone -o app --rdcwrap-explain
	assert_output "Multiple definition of '_Z6helperv'"

	counting_objects && RUNTIME=static library one
	RUNTIME=static run -0 link main.o two.o -lone -o app
	assert_equal "$(registrations app | grep -c '^image')" "$(cuda_at_least 13.0 && echo 1 || echo 2)"
}

# bats test_tags=toolkits
@test "a -dlink step does not leave such a failure to the final link" {
	counting_objects
	for RUNTIME in static shared; do
		library one
		run -0 rdcwrap -arch=sm_90 -dlink two.o -L. -lone -o step.o
		cuda_at_least 13.0 || assert_output "its total<int> is not that of two.o"
		RUNTIME=static link main.o two.o step.o -lone -l:libcudart_static.a -o app
		plain_link main.o two.o step.o ./libone.so -o plain
		for program in app plain; do
			assert_equal "$(registrations $program | grep -c '^image')" "$(cuda_at_least 13.0 && echo 1 || echo 2)"
		done
	done
	run -0 rdcwrap -arch=sm_90 -cudart shared -dlink two.o -L. -lone -o step.o
	assert_equal "$output" ""
	link main.o two.o step.o -lone -o app
	assert_linked app sm_90 one two
}

@test "a library keeps its own beside another major version of CUDA" {
	(use_cuda 12.9 && counting_objects && RUNTIME=static library one)
	counting_objects
	run -0 link main.o two.o -lone -o app
	assert_output "is not that of two.o"
	assert_equal "$(registrations app | grep -c '^image')" 2
}

@test "a link that fails for another reason says that, and one that is mended otherwise still shares" {
	counting_objects && library one
	module left missing && main_calling one two left
	run link main.o two.o left.o -lone -o app
	assert_refused app missing_value
	refute_output warning

	archive_each left && main_calling one two
	run -0 rdcwrap -arch=sm_90 main.o two.o libleft.a -L. -lone -Xlinker "-rpath,$PWD" -o app
	refute_output "is not that of"
	assert_linked app sm_90 one two
}

# bats test_tags=toolkits
@test "two libraries get one image if their host code sees one variable, under a program with no device code" {
	export RUNTIME=shared
	counting_objects
	for maker in library plain_library; do
		$maker one && $maker two
		run -0 link main.o -lone -ltwo -o app
		assert_equal "$output" ""
		assert_linked app sm_90 one two
	done
}

@test "that image has the libraries' archs, whatever the program's line says" {
	export RUNTIME=shared
	counting_objects "$(gencode sm_80)" && library one && library two
	rdcwrap -arch=sm_80 main.o -L. -lone -ltwo -cudart shared -Xlinker "-rpath,$PWD" -o app
	assert_linked app sm_80,sm_90 one two

	fixture one.o "$SOURCES/total.cu" nvcc -dc -arch=sm_75 -Xcompiler -fPIC "${EXPORT_KERNELS[@]}" -DNAME=one
	library one
	link main.o -lone -ltwo -o app
	run registrations app
	assert_equal "$(grep -c '^image' <<<"$output")" 1
}

@test "they keep their own if the program has no runtime, or another one than theirs" {
	assert_own_images() {
		assert_output "warning: " "total<int> is not that of" &&
			assert_equal "$(registrations app | grep -c '^image lib')" 2
	}
	export RUNTIME=shared
	counting_objects && library one && library two
	run -0 rdcwrap -arch=sm_90 main.o -L. -lone -ltwo -cudart none -Xlinker "-rpath,$PWD" -o app
	assert_own_images

	(use_cuda 12.9 && counting_objects && library one && library two)
	run -0 link main.o -lone -ltwo -o app
	assert_own_images
}

@test "a program that only declares a variable with two first values gets no image that has both" {
	export RUNTIME=shared
	echo 'template <class T> extern __constant__ T tens;
		extern "C" int own_run() { int value; return cudaMemcpyFromSymbol(&value, tens<int>, 4); }' >own.cu
	fixture own.o own.cu nvcc -dc -arch=sm_90 "${EXPORT_KERNELS[@]}"
	exported_values && base_object && library right base.o && main_calling own left right
	run -0 link main.o own.o -lleft -lright -o app
	assert_output "as without rdcwrap"

	user_object one base && user_object two base && library base
	library left one.o -lbase && library right two.o -lbase
	run link main.o own.o -lleft -lright -lbase -o refused
	assert_refused refused "own.o: its host code names tens<int>" libleft.so libright.so
}

@test "two libraries are left alone if host code can tell their variables apart, or if they have one image already" {
	assert_left_alone() {
		library one "$@" && library two "$@" && link main.o -lone -ltwo -o app &&
			assert_equal "$(registrations app | grep '^image' | sort | xargs)" \
				"image libone.so linked sm_90 image libtwo.so linked sm_90"
	}
	counting_objects && RUNTIME=static assert_left_alone

	export RUNTIME=shared
	echo '{ local: _Z5total*; };' >hide.map
	assert_left_alone -Wl,--version-script=hide.map
	counting_objects -DNO_LOOKUP && assert_left_alone

	counting_objects && library one && library two -Wl,--no-as-needed -lone
	link main.o -ltwo -lone -o app
	assert_equal "$(registrations app | grep '^image')" "image libtwo.so linked sm_90"
}

# bats test_tags=toolkits
@test "they are left alone too if host code looks up only other variables, so either can change" {
	export RUNTIME=shared
	for flags in -O0 "-O2 -Xcompiler -fno-plt"; do
		# shellcheck disable=SC2086 # several words
		counting_objects -DOTHER_LOOKUP=1 $flags
		for linker in bfd gold lld mold; do
			library one -fuse-ld=$linker && plain_library two && strip libone.so libtwo.so
			link main.o -lone -ltwo -o app
			assert_equal "$(registrations app | grep -c '^image lib')" 2
		done
	done
	counting_objects -DOTHER_LOOKUP=2 && library one && plain_library two
	run -0 ./app
}

@test "one use is enough to join them: in either, in its data, in a file that only declares it, or in the program" {
	assert_joined() {
		link main.o "$@" -lone -ltwo -o app && assert_equal "$(registrations app | grep '^image')" "image app linked sm_90"
	}
	export RUNTIME=shared
	counting_objects && mv one.o user.o && counting_objects -DOTHER_LOOKUP=1
	library two && link -shared user.o -o libone.so
	assert_joined
	link main.o -ltwo -lone -o app
	assert_linked app sm_90 one two

	for use in 'void *address = &total;' 'void *address(void) { return &total; }'; do
		echo "extern int total __asm__(\"_Z5totalIiE\"); $use" >use.c
		gcc -c -fPIC use.c
		library one use.o
		assert_joined
		library one
		assert_joined use.o
	done
	echo 'template <class T> T total; void *address = &total<int>;' >use.cpp
	g++ -c use.cpp
	assert_joined use.o
}
