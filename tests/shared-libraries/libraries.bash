# Shared libraries whose device code calls base's. RUNTIME is the CUDA runtime: static or shared.
# shellcheck shell=bash

SOURCES=$ROOT/tests/shared-libraries/sources

base_object() {
	fixture base.o "$SOURCES/base.cu" nvcc -dc -arch=sm_90 -Xcompiler -fPIC "$@"
}

# user_object NAME FIRST [SECOND]
user_object() {
	fixture "$1.o" "$SOURCES/user.cu" nvcc -dc -arch=sm_90 -Xcompiler -fPIC \
		-DNAME="$1" -DFIRST="$2" ${3:+"-DSECOND=$3"}
}

# Before CUDA 13, a library with kernels can be taken over only with the shared one.
usual_runtime() {
	if cuda_at_least 13.0; then echo static; else echo shared; fi
}

# link ARG...: through rdcwrap, with the runtime, and finding the libraries here when it runs.
link() {
	local runtime=()
	[[ ${RUNTIME:-$(usual_runtime)} != shared ]] || runtime=(-L"$(cuda_library_dir)" -lcudart "-Wl,-rpath,$(cuda_library_dir)")
	rdcwrap g++ "$@" -L. "-Wl,-rpath,$PWD" "${runtime[@]}"
}

# library NAME [ARG...]: libNAME.so, from NAME.o.
library() {
	link -shared "$1.o" "${@:2}" -o "lib$1.so"
}

# plain_library NAME [ARG...]: the same by nvcc alone.
plain_library() {
	nvcc -arch=sm_90 -shared -cudart "${RUNTIME:-$(usual_runtime)}" -Xlinker "-rpath,$(cuda_library_dir)" \
		"$1.o" "${@:2}" -o "lib$1.so"
}

# siblings [FLAG...]: libleft.so and libright.so, over libbase.so.
siblings() {
	base_object "$@" && user_object left base && user_object right base &&
		library base && library left -lbase && library right -lbase
}

diamond_of_libraries() {
	siblings "$@" && user_object top left right && library top -lleft -lright
}

# private_object [FLAG...]: a base.o whose kernels and variables are all static.
private_object() {
	fixture base.o "$SOURCES/private.cu" nvcc -dc -arch=sm_90 -Xcompiler -fPIC "$@"
}

# moved_private_object [FLAG...]: the same, from a copy with another folder, name and line numbers.
moved_private_object() {
	mkdir -p moved && { echo && cat "$SOURCES/private.cu"; } >moved/renamed_source.cu &&
		fixture base.o moved/renamed_source.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC "$@"
}

# What Debian and Ubuntu build packages with, and a version script that hides all but *_run.
DISTRIBUTION=(-flto=auto -ffat-lto-objects "-Wl,-Bsymbolic-functions,-z,relro,-z,now,--as-needed,--gc-sections")

# distributed_libraries: libleft.so over libbase.so with those, hidden and stripped, and a right.o.
distributed_libraries() {
	local words=("${DISTRIBUTION[@]}" "-Wl,--version-script=hide.map")
	echo 'V1 { global: *_run; local: *; };' >hide.map
	private_object -Xcompiler -fvisibility=hidden && user_object left base && user_object right base &&
		RUNTIME=shared library base "${words[@]}" && RUNTIME=shared library left -lbase "${words[@]}" &&
		strip libbase.so libleft.so
}

# CUDA 13 hides kernels and variables unless it is given these; CUDA 12 does not.
EXPORT_KERNELS=(-static-global-template-stub=false -device-entity-has-hidden-visibility=false)

# The same, one on each line, or nothing for an older toolkit, which does not know them.
exporting_flags() {
	! cuda_at_least 13.0 || printf '%s\n' "${EXPORT_KERNELS[@]}"
}

# twin_object NAME VALUE FLAG...
twin_object() {
	fixture "$1.o" "$SOURCES/twin.cu" nvcc -dc "${@:3}" -DVALUE="$2" -DRUN="$1_run"
}

# twins FLAG...: one.o and two.o, which count in ones and twos under one module id, and a main.o.
twins() {
	twin_object one 1 -arch=sm_90 "$@" && twin_object two 2 -arch=sm_90 "$@" && main_calling one two
}

# template_library NAME VALUE [ARG...]: libNAME.so, which exports a kernel template that adds VALUE.
template_library() {
	fixture "$1.o" "$SOURCES/template.cu" nvcc -c -arch=sm_90 -Xcompiler -fPIC "${EXPORT_KERNELS[@]}" \
		-DVALUE="$2" -DRUN="$1_run" && library "$1" "${@:3}"
}

# inline_object NAME VALUE [FLAG...]: NAME.o, with templates that depend on VALUE, from inline.cu or
# else the file INLINE. It hides their host symbols, as CUDA 13 does by itself.
inline_object() {
	local flags=("${@:3}")
	[[ $* == *arch=* ]] || flags+=(-arch=sm_90)
	cuda_at_least 13.0 || flags+=(-Xcompiler -fvisibility=hidden)
	fixture "$1.o" "$SOURCES/${INLINE:-inline.cu}" nvcc -dc -Xcompiler -fPIC -DNAME="$1" -DVALUE="$2" "${flags[@]}"
}

# inline_siblings VALUE [FLAG...]: libleft.so and libright.so over libbase.so. The first has a VALUE of 1.
inline_siblings() {
	base_object "${@:2}" && library base && main_calling left right &&
		inline_object left 1 "${@:2}" && library left -lbase &&
		inline_object right "$@" && library right -lbase
}

# pair_from SOURCE FLAG...: left.o and right.o from it, with a VALUE of 1 and 2, and base.o and main.o.
pair_from() {
	local head='extern "C" __device__ int base_next();
		__global__ void KERNEL() { base_next(); }' value=0 name
	printf '%s\n%s\n' "$head" "$(cat "$1")" >both.cu
	base_object && main_calling left right || return
	for name in left right; do
		fixture $name.o both.cu nvcc -dc -Xcompiler -fPIC -DVALUE=$((++value)) \
			-DKERNEL=${name}_kernel -DRUN=${name}_run "${@:2}" || return
	done
}

# counting_objects [FLAG...]: one.o and two.o from total.cu, with exported host symbols, and a main.o.
counting_objects() {
	local name flags
	mapfile -t flags < <(exporting_flags)
	for name in one two; do
		fixture $name.o "$SOURCES/total.cu" nvcc -dc -arch=sm_90 -Xcompiler -fPIC "${flags[@]}" \
			-DNAME=$name "$@" || return
	done
	main_calling one two
}

# exported_values: left.o and right.o from values.cu, with exported host symbols, and a plain libleft.so.
exported_values() {
	local name value=0 flags
	mapfile -t flags < <(exporting_flags)
	for name in left right; do
		fixture $name.o "$SOURCES/values.cu" nvcc -dc -arch=sm_90 -Xcompiler -fPIC "${flags[@]}" \
			-DNAME=$name -DVALUE=$((++value)) || return
	done
	plain_library left
}

# limit_objects [FLAG...]: left.o and right.o from limit.cu, whose device code also calls base's.
limit_objects() {
	pair_from "$SOURCES/limit.cu" -arch=sm_90 "$@"
}

# lone_limit_objects [FLAG...]: the same, where they share nothing but the variable.
lone_limit_objects() {
	local name value=0
	for name in left right; do
		cp "$SOURCES/limit.cu" $name.cu && fixture $name.o $name.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC \
			-DVALUE=$((++value)) -DRUN=${name}_run "$@" || return
	done
	main_calling left right
}

# The kernel templates that FILE registers under another name than their own.
renamed_in() {
	registrations "$1" | sed -nE 's/^kernel Z[a-z][0-9]+([a-z_]+)I.*/\1/p' | sort | xargs
}

# shellcheck disable=SC2034 # the tests read it
RENAMED="by_bounds by_call by_code by_scratch by_static by_virtual"

ONLY_IR=-gencode=arch=compute_90,code=lto_90

# ir_object NAME SOURCE [FLAG...]: NAME.o, whose device code is nothing but LTO IR.
ir_object() {
	fixture "$1.o" "$2" nvcc -dc "$ONLY_IR" -Xcompiler -fPIC "${@:3}"
}

# ir_siblings VALUE [FLAG...]: as inline_siblings, with nothing but LTO IR. The flags are for right.o.
ir_siblings() {
	ir_object base "$SOURCES/base.cu" && library base && main_calling left right &&
		inline_object left 1 "$ONLY_IR" ${FORCED:+-DINLINE=__forceinline__} && library left -lbase &&
		inline_object right "$@" "$ONLY_IR" ${FORCED:+-DINLINE=__forceinline__} && library right -lbase
}

# moved_base_object [FLAG...]: moved.o, from a copy of base.cu in another folder.
moved_base_object() {
	mkdir -p moved && cp "$SOURCES"/{base.cu,launch.cuh} moved && echo >>moved/base.cu &&
		fixture moved.o moved/base.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC "$@"
}

# sealed_library NAME ARCHIVE [ARG...]: libNAME.so, with what NAME_run needs from a sealed archive.
sealed_library() {
	link -shared "-Wl,-u,$1_run" "${@:2}" -o "lib$1.so"
}

# launcher_objects [FLAG...]: a launcher.o whose host code launches the kernel of base.o, and a main.o.
launcher_objects() {
	local flags
	mapfile -t flags < <(exporting_flags)
	base_object "${flags[@]}" && main_calling launcher &&
		fixture launcher.o "$SOURCES/launcher.cu" nvcc -dc -arch=sm_90 "${flags[@]}" "$@"
}

# abandoning_objects [FLAG...]: abandons.o, a libguard.so that catches for it, a plain libbase.so, a main.o.
abandoning_objects() {
	local flags
	mapfile -t flags < <(exporting_flags)
	echo 'extern "C" void guarded(void (*function)()) { try { function(); } catch (...) {} }' >guard.cpp
	g++ -shared -fPIC guard.cpp -o libguard.so && base_object "${flags[@]}" && plain_library base &&
		main_calling base abandons &&
		fixture abandons.o "$SOURCES/abandons.cu" nvcc -dc -arch=sm_90 "${flags[@]}" "$@"
}

RELEASE=cf70d74

build_release() {
	mkdir -p "$1" && git -C "$ROOT" archive $RELEASE | tar -xC "$1" && make -sC "$1" -j2 CFLAGS=-O0
}

# linked_by old|new COMMAND...: runs it with the release's rdcwrap, built from history, or with ours.
linked_by() {
	local release=$TEST_CACHE/release-$RELEASE
	if [[ $1 == new ]]; then
		"${@:2}"
	else
		make_once "$release" build_release "$release.new" && PATH=$release/build/bin:$PATH "${@:2}"
	fi
}

other_than() {
	if [[ $1 == old ]]; then echo new; else echo old; fi
}

# ctypes_run NAME...: loads each libNAME.so in turn, then prints what each NAME_run() returns.
ctypes_run() {
	python3 -c '
import ctypes, sys
runs = {name: getattr(ctypes.CDLL(f"./lib{name}.so"), f"{name}_run") for name in sys.argv[1:]}
print(*(f"{name}={run()}" for name, run in runs.items()))
' "$@"
}
