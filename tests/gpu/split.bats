#!/usr/bin/env bats
# Split outputs give the right values on a GPU of sm_90.
load ../split/split

setup() {
	isolate
	require_gpu
	export RDCWRAP_SPLIT=per-arch
}

# prints EXPECTED COMMAND...: it prints just that, and the loader has nothing to say.
prints() {
	run -0 "${@:2}"
	assert_equal "$(xargs <<<"$output")" "$1"
}

# in_every_install EXPECTED: `app` prints that with all parts, the GPU's own, and PTX alone.
in_every_install() {
	prints "$1" ./app
	prints "$1" env CUDA_FORCE_PTX_JIT=1 ./app
	cp -r app.rdc all
	keep_parts app sm_90 && prints "$1" ./app
	cp all/* app.rdc && keep_parts app sm_80 sm_120 && prints "$1" ./app
	keep_parts app sm_80 && prints "$1" ./app
}

@test "whole-program code, with all parts, the needed one, and PTX alone" {
	whole_app && in_every_install one=1
}

@test "relocatable code, likewise" {
	pair && rdcwrap g++ main.o left.o base.o -o app && in_every_install left=3
}

@test "PTX that is padded to reach the next part, compressed or not, on the shared runtime" {
	main_calling one
	for mode in none default; do
		whole one --compress-mode=$mode -gencode=arch=compute_86,code=compute_86
		rdcwrap g++ main.o one.o -lcudart -Wl,-rpath,"$(cuda_library_dir)" -o app
		keep_parts app sm_86 sm_120
		prints one=1 ./app
	done
}

@test "several archs in one part" {
	pair && whole one && main_calling left one
	rdcwrap g++ --rdcwrap-split=files main.o left.o base.o one.o -o app
	prints "left=3 one=1" ./app
}

@test "a GPU without its part is told which it needs" {
	whole_app && keep_parts app sm_120
	run -0 ./app
	assert_output "this machine's sm_90 GPU" "$PWD/app.rdc/sm_90.part" one=-1
}

@test "a GPU with just its part is never asked about" {
	whole_app && keep_parts app sm_90
	run -0 env LD_DEBUG=files ./app
	assert_output one=1
	refute_output "libnvidia-ml.so.1 [0];  dynamically loaded by ./app"
}

@test "a program whose first need is a managed variable is told too" {
	echo '__managed__ int value = 3; int main() { return value - 3; }' >managed.cu
	rdcwrap "${THREE_ARCHS[@]}" managed.cu -o app
	prints "" ./app
	keep_parts app sm_120
	run ./app
	assert_output "it needs $PWD/app.rdc/sm_90.part"
}

@test "a forked child, with parts and after the loader has asked NVML" {
	pair && fixture main.o "$SPLIT_SOURCES/fork.c" gcc -c -DRUN=left_run
	rdcwrap g++ main.o left.o base.o -o app
	prints "child=3 parent=3" ./app
	rdcwrap g++ --rdcwrap-split=auto --rdcwrap-part-size=13K main.o left.o base.o -o app
	prints "child=3 parent=3" ./app
}

@test "groups inside the file, chosen through NVML" {
	pair && whole one && main_calling left one
	rdcwrap g++ --rdcwrap-split=auto --rdcwrap-part-size=13K main.o left.o base.o one.o -o app
	run -0 rdcwrap inspect app
	assert_output "split into groups"
	LD_DEBUG=files ./app 2>&1 | grep -q 'libnvidia-ml.*dynamically loaded by ./app'
	prints "left=3 one=1" ./app
	prints "left=3 one=1" env RDCWRAP_GPUS=sm_80,sm_90,sm_120 ./app
}

@test "a library that is opened, closed and opened again" {
	pair && fixture open "$SPLIT_SOURCES/open.c" gcc
	rdcwrap g++ -shared left.o base.o -o libpair.so
	prints "3 3 left=0" ./open ./libpair.so 2 left_run
}

@test "two split libraries in one program, on the shared runtime" {
	pair && whole one && main_calling left one
	local runtime=(-lcudart "-Wl,-rpath,$(cuda_library_dir)")
	rdcwrap g++ -shared left.o base.o "${runtime[@]}" -o libpair.so
	rdcwrap g++ -shared one.o "${runtime[@]}" -o libone.so
	rdcwrap g++ main.o ./libpair.so ./libone.so -o app
	prints "left=3 one=1" ./app
}

@test "templates, constant and managed memory" {
	fixture one.o features.cu nvcc -dc "${THREE_ARCHS[@]}" -std=c++17 -DNAME=one
	main_calling one && rdcwrap g++ main.o one.o -o app
	prints one=42 ./app
}
