#!/usr/bin/env bats
# HIP's bundles are split like CUDA's fat binaries. The checker stands in for the runtime.
load ../hip/hip

setup() {
	hip_setup
	export RDCWRAP_SPLIT=per-arch
}

split_diamond() {
	diamond "$@"
	rdcwrap "${HIPCXX[@]}" -fgpu-rdc --hip-link "$@" main.o -L. -ltop -lleft -lright -lbase -o app
	assert_equal "$(echo app.rdc/*)" "app.rdc/gfx1030.part app.rdc/gfx90a.part"
	use_archs gfx1030 gfx90a && check_diamond ./app
	rm app.rdc/gfx90a.part
	EXPECT_ARCHS=gfx1030 check_diamond ./app
}

@test "a device link, under each offload driver" {
	with_toolchains split_diamond hipcc 22-old 22-new
}

@test "host code that is bitcode" {
	split_diamond -flto
}

@test "host code that is both bitcode and machine code" {
	split_diamond -flto -ffat-lto-objects
}

@test "whole-program code, compressed, with target features" {
	use_archs gfx90a:xnack+ gfx90a:xnack-
	compile kinds -fno-gpu-rdc --offload-compress && main_calling run_kinds
	rdcwrap g++ main.o kinds.o -o app
	assert_equal "$(echo app.rdc/*)" "app.rdc/gfx90a-xnack+.part app.rdc/gfx90a-xnack-.part"
	check ./app
}

@test "a sealed archive in a shared library" {
	diamond && rdcwrap "${HIPCXX[@]}" --emit-static-lib top.o left.o right.o base.o -o liball.a
	rdcwrap g++ -shared -Wl,-u,run_top liball.a -o liball.so
	gcc main.o ./liball.so -Wl,--allow-shlib-undefined -o app
	rm liball.so.rdc/gfx1030.part
	EXPECT_ARCHS=gfx90a check ./app
}

@test "a GPU without its part is told which it needs" {
	split_diamond
	EXPECT_ARCHS=gfx1030 RDCWRAP_GPUS=gfx90a run -0 checked ./app
	assert_output "gfx90a GPU: it needs $PWD/app.rdc/gfx90a.part"
}

@test "CUDA and HIP in one program keep to parts of their own" {
	module one && compile kinds && main_calling one_run run_kinds
	rdcwrap g++ --rdcwrap-split=files main.o one.o kinds.o -o app
	assert_equal "$(echo app.rdc/*)" "app.rdc/gfx90a-gfx1030.part app.rdc/sm_90.part"
	run checked ./app
	assert_output "image 1: gfx1030 gfx90a"
	refute_output FAULT rdcwrap
	run -0 rdcwrap inspect --json app
	assert_equal "$(json '*it["bytes_by_arch"]')" "gfx90a gfx1030 sm_90"
}
