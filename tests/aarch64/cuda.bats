#!/usr/bin/env bats
# CUDA links for AArch64, from x86-64 and by rdcwrap's AArch64 build, with the real CUDA runtime.
# bats file_tags=matrix

load ../split/split
load ../hip/cuda
load aarch64

setup() {
	isolate
	aarch64_setup
}

arm_pair() {
	module base "${CCBIN[@]}" "$@" && module left base "${CCBIN[@]}" "$@" && main_calling left
}

# links_directly ARG...: rdcwrap links `app`, and not through nvcc's device link.
links_directly() {
	run -0 rdcwrap --rdcwrap-explain "$@" -o app
	assert_output "write the image and its registration"
}

links_as_nvcc_does() {
	arm_pair "${THREE_ARCHS[@]}" && archive_each left base
	nvcc "${CCBIN[@]}" "${THREE_ARCHS[@]}" main.o left.o base.o -o native
	links_directly "${CCBIN[@]}" "${THREE_ARCHS[@]}" main.o left.o base.o
	assert_same_device_code app native
	for linker in "${LINKERS[@]}"; do
		links_directly "$CROSS-g++" -fuse-ld="$linker" main.o -L. -lleft -lbase
		assert_linked app sm_80,sm_90,sm_120 left base
	done
	assert_equal "$(emulate ./app)" "$(emulate ./native)"
}

takes_a_library_over() {
	local runtime=$ARM/usr/lib/$CROSS/libcudart.so.11.0
	arm_pair
	rdcwrap "$CROSS-g++" -shared base.o "$runtime" -o libbase.so
	rdcwrap "$CROSS-g++" main.o left.o ./libbase.so "$runtime" -o app
	assert_linked app sm_90 left base
}

# qemu tells a program of the larger pages, but does not hold it to them.
maps_whole_pages_of_64k() {
	local call calls
	QEMU_PAGESIZE=65536 QEMU_STRACE=1 emulate "$1" 2>trace
	mapfile -t calls < <(grep -o 'mmap([^)]*MAP_FIXED|MAP_NORESERVE[^)]*' trace)
	((${#calls[@]} > 0))
	for call in "${calls[@]}"; do
		[[ $call =~ ^mmap\(0x[0-9a-f]*0000,.*,(0|0x[0-9a-f]*0000)$ ]] || fail "$call" || return
	done
}

splits() {
	arm_pair "${THREE_ARCHS[@]}"
	fixture libnvidia-ml.so.1 "$SPLIT_SOURCES/nvml.c" "$CROSS-gcc" -shared -fPIC
	rdcwrap "$CROSS-g++" --rdcwrap-part-size=13K main.o left.o base.o -o grouped
	rdcwrap "$CROSS-g++" -fuse-ld=gold --rdcwrap-split=per-arch main.o left.o base.o -o app
	keep_parts app sm_90 sm_120
	assert_linked app sm_90,sm_120 left base
	FAKE_GPUS=120 assert_linked grouped sm_120 left base
	maps_whole_pages_of_64k ./app
	maps_whole_pages_of_64k ./grouped
	FAKE_GPUS=86 run -0 emulate ./app
	assert_output "sm_86 GPU: it needs $PWD/app.rdc/sm_80.part"
}

@test "a cross link is direct, and gives nvcc's image under every linker" {
	links_as_nvcc_does
}

@test "so is one on AArch64" {
	become_aarch64 && links_as_nvcc_does
}

@test "a cross link takes a shared library over" {
	takes_a_library_over
}

@test "so does one on AArch64" {
	become_aarch64 && takes_a_library_over
}

@test "each file has its own host symbol for a variable whose first values differ" {
	local runtime=$ARM/usr/lib/$CROSS/libcudart.so.11.0 value=0
	for name in left right; do
		fixture $name.o "$ROOT/tests/shared-libraries/sources/values.cu" nvcc "${CCBIN[@]}" -dc -arch=sm_90 \
			-Xcompiler -fPIC -DNAME=$name -DVALUE=$((++value))
	done
	main_calling left right
	for linker in "${LINKERS[@]}"; do
		rdcwrap "$CROSS-g++" -fuse-ld="$linker" -shared right.o "$runtime" -Wl,-z,relro,-z,now -o libright.so
		rdcwrap "$CROSS-g++" main.o left.o ./libright.so "$runtime" -o app
		run -0 registrations app
		assert_output "variable Za4tensIiE" "variable _Z4tensIiE"
	done
}

@test "a link sees which host code uses a template's variable" {
	local runtime=$ARM/usr/lib/$CROSS/libcudart.so.11.0 sources=$ROOT/tests/shared-libraries/sources value=0
	two_libraries() {
		for name in one two; do
			fixture $name.o "$sources/$2" nvcc "${CCBIN[@]}" -dc -arch=sm_90 -Xcompiler -fPIC \
				-DNAME=$name -DRUN=${name}_run -DVALUE=$((++value)) "${@:3}"
			rdcwrap "$CROSS-g++" -shared $name.o "$runtime" -o lib$name.so
		done
		run "$1" rdcwrap "$CROSS-g++" main.o ./libone.so ./libtwo.so "$runtime" -o app --rdcwrap-explain
	}
	main_calling one two
	two_libraries -0 total.cu -O2
	assert_output "as it shares _Z5totalIiE"
	two_libraries -0 total.cu -O2 -DOTHER_LOOKUP=1
	refute_output "as it shares"
	two_libraries -1 limit.cu -DBY_STATIC
	assert_output "it would use " "place<int>()"
}

@test "a launch of a kernel with another runtime is refused, or else stops the process" {
	local source=$ROOT/tests/shared-libraries/sources/launcher.cu
	module base "${CCBIN[@]}" && main_calling launcher
	fixture direct.o "$source" nvcc "${CCBIN[@]}" -dc -arch=sm_90 -DOWN -DDIRECT
	fixture harmless.o "$source" nvcc "${CCBIN[@]}" -dc -arch=sm_90 -DOWN=2
	fixture lost.o "$source" nvcc "${CCBIN[@]}" -dc -arch=sm_90 -DOWN=2 -DBY_POINTER
	for maker in rdcwrap nvcc; do
		$maker "${CCBIN[@]}" -arch=sm_90 -shared base.o -o libbase.so
		run rdcwrap "$CROSS-g++" main.o direct.o ./libbase.so -o refused
		assert_refused refused "a CUDA runtime each"
		rdcwrap "$CROSS-g++" main.o harmless.o ./libbase.so -o app
		run -0 emulate ./app
		rdcwrap "$CROSS-g++" main.o lost.o ./libbase.so -o app
		run -127 emulate ./app
		assert_output "a CUDA runtime each"
	done
}

@test "a cross link is split, and loads with pages of 4 and 64 KiB" {
	splits
}

@test "likewise on AArch64" {
	become_aarch64 && splits
}

@test "the toolkit's libraries for AArch64 are found, by clang and before any object" {
	arm_pair
	links_directly clang++-22 --target="$CROSS" main.o left.o base.o
	assert_output -cpu-arch=AARCH64
	assert_linked app sm_90 left base
	links_directly "$CROSS-g++" -Wl,--no-as-needed -lcudart main.o left.o base.o
	assert_linked app sm_90 left base
}

@test "sources are compiled and linked in one call, and -dlink serves a plain link" {
	arm_pair && module_source left base
	rdcwrap "${CCBIN[@]}" "$QUICK_STANDARD" -rdc=true -arch=sm_90 main.c left.cu base.o -o app
	assert_linked app sm_90 left base
	rdcwrap "${CCBIN[@]}" -arch=sm_90 -dlink left.o base.o -o dlink.o
	nvcc "${CCBIN[@]}" -nodlink main.o left.o base.o dlink.o -o app
	assert_linked app sm_90 left base
}

@test "a sealed archive links with the plain cross compiler" {
	arm_pair
	rdcwrap --emit-static-lib left.o base.o -o libpair.a
	for linker in "${LINKERS[@]}"; do
		"$CROSS-g++" -fuse-ld="$linker" main.o libpair.a -L"$ARM/usr/lib/$CROSS" -lcudart_static -o app
		assert_linked app sm_90 left
	done
}

@test "independent modules get an image each" {
	arm_pair && module other "${CCBIN[@]}" && main_calling left other
	rdcwrap "$CROSS-g++" --rdcwrap-partition=finest main.o left.o base.o other.o -o app
	run -0 registrations app
	assert_equal "$(grep -c '^image app linked' <<<"$output")" 2
}

@test "the objects of clang's new offload driver are registered" {
	use_clang_cuda
	clang_module base --target="$CROSS" && clang_module left base --target="$CROSS" && main_calling left
	for linker in "${LINKERS[@]}"; do
		rdcwrap "$CROSS-g++" -fuse-ld="$linker" main.o left.o base.o -o app
		assert_linked app sm_90 left base
	done
}

@test "a device link inside a partial link is superseded" {
	arm_pair
	nvcc "${CCBIN[@]}" -arch=sm_90 -dlink base.o -o dlink.o
	"$CROSS-ld" -r base.o dlink.o -o partial.o
	for linker in "${LINKERS[@]}"; do
		rdcwrap "$CROSS-g++" -fuse-ld="$linker" main.o left.o partial.o -o app
		assert_linked app sm_90 left base
	done
}

@test "a library with a managed variable links" {
	echo '__managed__ int value = 3; extern "C" int one_run() { return 1; }' >managed.cu
	fixture managed.o managed.cu nvcc "${CCBIN[@]}" -dc -arch=sm_90 -Xcompiler -fPIC
	main_calling one
	rdcwrap "$CROSS-g++" -shared managed.o -o libone.so
	"$CROSS-g++" main.o ./libone.so -o app
	run -0 registrations app
	assert_output "variable value sm_90"
}

@test "all that rdcwrap adds is fit for branch protection" {
	arm_pair -Xcompiler -mbranch-protection=standard
	run -0 rdcwrap "$CROSS-g++" --rdcwrap-split=files -shared -Wl,-z,force-bti left.o base.o -o libpair.so
	assert_output "crti.o: warning: BTI"
	refute_output "$TMPDIR"
}

@test "a build with no runtime for the link's processor leaves the device link to nvcc, and says so" {
	module base && module left base
	unset TARGET_CC TARGET_ENV && main_calling left
	become_aarch64 && rm "$STUBS"/{gcc,g++}
	run -0 rdcwrap --rdcwrap-explain --rdcwrap-split=files g++ main.o left.o base.o -o app
	assert_output "or none for this processor" "without its runtime for the link's processor"
	assert_linked app sm_90 left base
	run rdcwrap doctor install
	assert_output "install x86_64-linux-gnu-gcc and build rdcwrap again"
}

# qemu looks for an absolute path in the folder that -L names first, so that can be a machine's root.
# shellcheck disable=SC2034 # emulate uses QEMU
machine_root() {
	mkdir -p root/proc/device-tree root/usr/lib/wsl/lib
	ln -s "/usr/$CROSS/lib" root/lib
	QEMU=(qemu-aarch64 -L "$PWD/root")
}

@test "a Tegra with no NVML is known by its device tree" {
	mapfile -t archs < <(gencode sm_86 sm_87)
	module base "${CCBIN[@]}" "${archs[@]}" && main_calling base && machine_root
	printf '%s\0' nvidia,p3737-0000+p3701-0000 nvidia,tegra234 >root/proc/device-tree/compatible
	rdcwrap "$CROSS-g++" --rdcwrap-split=per-arch main.o base.o -o app && keep_parts app sm_86
	run -0 emulate ./app
	assert_output "sm_87 GPU: it needs $PWD/app.rdc/sm_87.part"
	CUDA_VISIBLE_DEVICES='' run -0 emulate ./app
	refute_output rdcwrap
}

@test "WSL's NVML is found off the search path" {
	arm_pair "${THREE_ARCHS[@]}" && machine_root
	fixture root/usr/lib/wsl/lib/libnvidia-ml.so.1 "$SPLIT_SOURCES/nvml.c" "$CROSS-gcc" -shared -fPIC
	rdcwrap "$CROSS-g++" --rdcwrap-part-size=13K main.o left.o base.o -o app
	FAKE_GPUS=120 assert_linked app sm_120 left base
}
