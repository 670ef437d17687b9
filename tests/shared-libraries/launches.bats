#!/usr/bin/env bats
# A launch of a kernel that has another CUDA runtime would do nothing. It is refused by the link if
# that is certain, and else stops the process. Its two halves meet even with no GPU.

load ../helpers
load libraries

setup() {
	isolate
	export RUNTIME=static
}

LEVELS=(-O0 -O2 -Xcompiler=-ffunction-sections "-Xcompiler=-fPIC,-fno-plt")

@test "a launch of a library's kernel is refused unless the two share a runtime" {
	launcher_objects
	RUNTIME=shared library base
	run link main.o launcher.o -lbase -l:libcudart_static.a -o app
	assert_refused app "launcher.o: its host code cannot use base_kernel of ./libbase.so" "-cudart shared"
	link main.o launcher.o -lbase -o app

	library base
	RUNTIME=shared run link main.o launcher.o -lbase -o app
	assert_refused app "a CUDA runtime each"
}

@test "so it is where one of the program's own names starts with the kernel's" {
	launcher_objects && library base
	module base_kernel_user
	run link main.o launcher.o base_kernel_user.o -lbase -o app
	assert_refused app "launcher.o: its host code cannot use base_kernel of ./libbase.so"
}

@test "so it is beside a kernel of the program's, and through an address that can be no other's" {
	for level in "${LEVELS[@]}"; do
		for use in -DBY_POINTER "-DOWN -DDIRECT"; do
			# shellcheck disable=SC2086 # one or two words
			launcher_objects $use "$level" && library base
			run link main.o launcher.o -lbase -o app
			assert_refused app "launcher.o: its host code cannot use base_kernel"
		done
	done
}

@test "a program may take the address, and launch its own kernels in any way" {
	for level in "${LEVELS[@]}"; do
		for own in 1 2; do
			launcher_objects -DOWN=$own "$level"
			for maker in library plain_library; do
				$maker base
				run -0 link main.o launcher.o -lbase -o app
				assert_equal "$output" ""
				assert_contains "$(registrations app)" own_kernel base_kernel
				run -0 ./app
				[[ $output =~ ^launcher=(7|-1)$ ]]
			done
		done
	done
}

# bats test_tags=toolkits
@test "a launch through a pointer that turns out to be the library's stops the process there" {
	launcher_objects -DOWN=2 -DBY_POINTER && main_calling base launcher
	for linker in bfd gold lld mold; do
		library base -fuse-ld=$linker "${DISTRIBUTION[-1]}" && strip libbase.so
		link main.o launcher.o -lbase -o app
		run -127 ./app
		assert_output base= "error: a kernel of $PWD/libbase.so cannot be launched" "-cudart shared"
		refute_output launcher=
	done

	RUNTIME=shared library base
	link main.o launcher.o -lbase -l:libcudart_static.a -o app
	run -127 ./app
	RUNTIME=shared link main.o launcher.o -lbase -o app
	run -0 ./app
}

@test "so does one from a program that rdcwrap did not link" {
	launcher_objects && library base
	nvcc -arch=sm_90 main.o launcher.o -L. -lbase -Xlinker "-rpath,$PWD" -o app
	run -127 ./app
	assert_output "a kernel of $PWD/libbase.so cannot be launched"
}

@test "and a library's launch of a kernel template, whose host function is the program's" {
	for name in one two; do
		cp "$SOURCES/template.cu" $name.cu
		fixture $name.o $name.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC "${EXPORT_KERNELS[@]}" -DVALUE=1 -DRUN=${name}_run
	done
	plain_library two && main_calling one two
	link main.o one.o -ltwo -o app
	run -127 ./app
	assert_output one= "a kernel of ./app cannot be launched"
}

# bats test_tags=toolkits
@test "a plain library cannot tell, so the program fails at the call that follows" {
	launcher_objects -DOWN=2 -DBY_POINTER && plain_library base && strip libbase.so && main_calling launcher base
	for linker in bfd gold lld mold; do
		link -fuse-ld=$linker main.o launcher.o -lbase -o app
		run -127 ./app
		assert_output "error: ./app launched a library's kernel, which did not run" "$PWD/libbase.so" "-cudart shared"
		refute_output launcher=
	done

	RUNTIME=shared plain_library base
	link main.o launcher.o -lbase -l:libcudart_static.a -o app
	run -127 ./app
	assert_output "which did not run" libcudart.so
}

@test "that is any of the usual ones, and whatever runtime a third library has" {
	module other && RUNTIME=shared library other
	for call in 'cudaGetLastError()' 'cudaPeekAtLastError()' 'cudaDeviceSynchronize()' 'cudaStreamSynchronize(0)' \
		'own_kernel<<<1\,1>>>(out)'; do
		launcher_objects -DOWN=2 -DBY_POINTER "-DTHEN=$call" && plain_library base && main_calling other launcher
		for RUNTIME in static shared; do
			link main.o launcher.o -lbase -lother -o app
			run -127 ./app
			assert_output other= "which did not run"
			refute_output launcher=
		done
		RUNTIME=static
	done
	for call in 'cudaStreamSynchronize(0)' 'cudaMemcpy(0\,0\,0\,cudaMemcpyDefault)'; do
		launcher_objects -DOWN=2 -DBY_POINTER "-DTHEN=$call" --default-stream per-thread
		link main.o launcher.o -lbase -o app
		run -127 ./app
		refute_output launcher=
	done
}

@test "with none of those it fails as it ends, or as the thread does that launched" {
	launcher_objects -DOWN=2 -DBY_POINTER -DTHEN= && plain_library base
	link main.o launcher.o -lbase -o app
	run -127 ./app
	assert_output launcher= "which did not run"

	cat >threads.cpp <<-'END'
		#include <cstdio>
		#include <thread>
		extern "C" int launcher_run();
		int main() { std::thread(launcher_run).join(); puts("joined"); }
	END
	link -pthread threads.cpp launcher.o -lbase -o app
	run -127 ./app
	assert_output "which did not run"
	refute_output joined
}

# bats test_tags=toolkits
@test "a launch that is given up is not taken for a lost one, nor the other way round" {
	for level in -O0 -O2; do
		abandoning_objects $level
		link main.o abandons.o -lbase -lguard -o app
		assert_contains "$(nm app)" __wrap___cudaPushCallConfiguration
		run -0 ./app
		refute_output error

		abandoning_objects $level -DLOSES
		link main.o abandons.o -lbase -lguard -o app
		run -127 ./app
		assert_output "which did not run"
	done
}

@test "that check does not keep a plug-in loaded, and lets a launch end in a library that shares the runtime" {
	launcher_objects -DOWN=2 -Xcompiler -fPIC && plain_library base
	library launcher -lbase
	assert_contains "$(nm liblauncher.so)" __wrap___cudaPushCallConfiguration
	run -0 python3 -c 'import ctypes, _ctypes
library = ctypes.CDLL("./liblauncher.so")
library.launcher_run()
_ctypes.dlclose(library._handle)
print("liblauncher" in open("/proc/self/maps").read())'
	assert_equal "$output" False

	echo 'extern "C" __global__ void other_kernel(int *);
		extern "C" int own_run() { other_kernel<<<1, 1>>>(0); return 0; }' >own.cu
	module other "${EXPORT_KERNELS[@]}" && RUNTIME=shared library other
	fixture own.o own.cu nvcc -dc -arch=sm_90 "${EXPORT_KERNELS[@]}" && main_calling launcher own
	RUNTIME=shared link main.o launcher.o own.o -lbase -lother -o app
	run -0 ./app
}

@test "a wrapper of the user's own is left in charge" {
	cat >own.c <<-'END'
		int puts(const char *);
		int __wrap___cudaPopCallConfiguration(void) { return puts("wrapped"); }
	END
	gcc -c -fPIC own.c
	base_object && main_calling base
	archive_each own
	for wrapper in own.o libown.a; do
		library base $wrapper -Wl,--wrap=__cudaPopCallConfiguration
		link main.o -lbase -o app
		run -0 ./app
		assert_output wrapped
	done

	sed -i s/__cudaPopCallConfiguration/cudaMemcpy/ own.c
	echo 'int cudaMemcpy(void); __attribute__((constructor)) void early(void) { cudaMemcpy(); }' >calls.c
	launcher_objects -DOWN=2 -DBY_POINTER && plain_library base && gcc -c own.c calls.c
	link main.o launcher.o calls.o own.o -lbase -Wl,--wrap=cudaMemcpy -o app
	run -127 ./app
	assert_output wrapped "which did not run"

	gcc -shared -fPIC calls.c own.c -Wl,--wrap=cudaMemcpy -o libown.so
	link main.o launcher.o -lbase -Wl,--no-as-needed ./libown.so -o app
	run -127 ./app
	assert_output wrapped "which did not run"
}

@test "so is a library's, even one that is opened later" {
	for function in cudaMemcpy __cudaPopCallConfiguration; do
		echo "int puts(const char *); int __wrap_$function(void) { return puts(\"wrapped $function\"); }" >own.c
		echo "int $function(void); __attribute__((constructor)) static void early(void) { $function(); }" >calls.c
		gcc -shared -fPIC calls.c own.c -Wl,--wrap=$function -o lib$function.so
	done
	echo '#include <dlfcn.h>
		int opener_run(void) { return !dlopen("./libcudaMemcpy.so", RTLD_NOW); }' >opener.c
	gcc -c opener.c && launcher_objects -DOWN=2 && plain_library base && main_calling launcher opener
	link -rdynamic main.o launcher.o opener.o -lbase -Wl,--no-as-needed -l__cudaPopCallConfiguration -o app
	run -0 ./app
	assert_output "wrapped cudaMemcpy" "wrapped __cudaPopCallConfiguration"
}

@test "the calls that follow a launch are checked in archives, fat LTO objects and split links too" {
	launcher_objects -DOWN=2 -DBY_POINTER -Xcompiler -flto,-ffat-lto-objects && plain_library base
	archive_each launcher
	for line in "-flto launcher.o" liblauncher.a "launcher.o --rdcwrap-split=files"; do
		# shellcheck disable=SC2086 # one or two words
		link main.o $line -lbase -o app
		run -127 ./app
		assert_output "which did not run"
		refute_output launcher=
	done
}

@test "the checks link beside a library that leaves the runtime to the program" {
	base_object && g++ -shared base.o -o libbare.so
	module other && plain_library other
	user_object left base && main_calling left other
	for linker in bfd gold lld mold; do
		RUNTIME=shared link -fuse-ld=$linker main.o left.o -lbare -lother -o app
		assert_contains "$(nm app)" __wrap___cudaPopCallConfiguration
		run -0 ./app
	done
}
