#!/usr/bin/env bats
# `split: auto`: a fat binary over part-size becomes groups inside the output.
load split

# grouped_app [ARG...]: `app`, whose groups are sm_80 with sm_90, and sm_120.
grouped_app() {
	whole one && main_calling one &&
		rdcwrap g++ --rdcwrap-part-size=13K main.o one.o -o app "$@"
}

@test "a fat binary that fits is left as it is" {
	grouped_app --rdcwrap-part-size=1M
	plain_link main.o one.o -o plain
	refute_contains "$(readelf -WSs app)" rdcwrap
	assert_same_device_code app plain
}

@test "the loader registers what the machine's GPUs need" {
	grouped_app
	assert_equal "$(FAKE_GPUS=120 offered app)" sm_120
	assert_equal "$(FAKE_GPUS=86 offered app)" compute_80,sm_80
	assert_equal "$(FAKE_GPUS=100 offered app)" compute_80,sm_80
	assert_equal "$(FAKE_GPUS="90 120 90" offered app)" sm_90,sm_120
	assert_equal "$(FAKE_GPUS=75 offered app)" none
	[[ ! -s said && ! -e app.rdc ]]
}

@test "suffixed archs serve only the GPUs that they run on" {
	mapfile -t flags < <(gencode sm_90a compute_90a sm_100f sm_120)
	module_source one && fixture one.o one.cu nvcc -c "${flags[@]}" && main_calling one
	rdcwrap g++ --rdcwrap-part-size=13K main.o one.o -o app
	assert_equal "$(FAKE_GPUS=90 offered app)" compute_90a,sm_90a
	assert_equal "$(FAKE_GPUS=103 offered app)" sm_100f
	assert_equal "$(FAKE_GPUS=110 offered app)" none
}

@test "where the GPUs are unknown, it registers every group that fits" {
	grouped_app
	plain_link main.o one.o -o plain
	assert_same_device_code app plain
}

@test "the groups are ordinary fat binaries, under every linker" {
	for linker in bfd gold lld mold; do
		grouped_app -fuse-ld=$linker -Wl,--gc-sections
		assert_equal "$(cuobjdump -lelf app | grep -o 'sm_[0-9]*' | xargs)" "sm_80 sm_90 sm_120"
		assert_equal "$(FAKE_GPUS="80 120" offered app)" compute_80,sm_80,sm_120
	done
}

@test "a program whose file is gone loads its groups from memory" {
	grouped_app && exec {held}<app && rm app
	run -0 "/proc/self/fd/$held"
	refute_output rdcwrap
}

@test "a device link's image is divided, and small modules are not" {
	pair
	rdcwrap g++ --rdcwrap-part-size=13K main.o left.o base.o -o app
	assert_equal "$(FAKE_GPUS=120 offered app)" "sm_120 $ALL $ALL"
}

@test "modules over part-size are divided too" {
	module base "${THREE_ARCHS[@]}" -no-compress && main_calling base
	rdcwrap g++ --rdcwrap-part-size=11K main.o base.o -o app
	assert_equal "$(FAKE_GPUS=120 offered app)" "sm_120 sm_120"
}

@test "a library whose image is divided can still be taken over" {
	pair && module other "${THREE_ARCHS[@]}"
	rdcwrap g++ --rdcwrap-part-size=13K -shared base.o other.o -o libbase.so
	assert_contains "$(rdcwrap inspect libbase.so)" "split into groups"
	rdcwrap g++ main.o left.o ./libbase.so -o app
	assert_linked app sm_80,sm_90,sm_120 left base other
}

@test "split off keeps a fat binary whole" {
	grouped_app --rdcwrap-split=off
	assert_equal "$(FAKE_GPUS=120 offered app)" "$ALL"
}

@test "an arch over part-size by itself is named, with the modules that make it up" {
	module user && main_calling user
	fixture ballast.o "$SPLIT_SOURCES/copy.cu" nvcc -dc -arch=sm_90 -DBALLAST=25000
	run rdcwrap g++ --rdcwrap-part-size=64K main.o user.o ballast.o -o app
	assert_refused app "sm_90 alone" "part-size of 64.0 KiB"
	[[ ${lines[1]} == *" ballast.o" && ${lines[2]} == *" user.o" ]]
}

@test "a fat binary that the runtime would refuse fails the link, with split off or on" {
	whole one && main_calling one && inflate one.o 2100M
	run rdcwrap g++ --rdcwrap-split=off main.o one.o -o app
	assert_refused app "one.o has a fat binary of 2.05 GiB" "set split to auto"
	for mode in auto files; do
		run rdcwrap g++ --rdcwrap-split=$mode --rdcwrap-part-size=8G main.o one.o -o app
		assert_refused app "sm_120 alone has 2.05 GiB" "loads none of 2 GiB" " one.o"
	done
}
