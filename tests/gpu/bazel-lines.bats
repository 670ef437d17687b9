#!/usr/bin/env bats
# The lines that Bazel runs for the example give programs that work on a GPU of sm_90 or later.
load ../helpers

OUT=bazel-out/k8-opt/bin

@test "the example, linked statically and as Bazel's one shared library for each cc_library" {
	require_gpu
	local name
	cp "$ROOT"/examples/bazel/*.{cu,cpp} .
	for name in top left right base; do
		mkdir -p $OUT/_objs/$name
		rdcwrap-cc -x cuda --cuda-gpu-arch=sm_90 --cuda-include-ptx=sm_90 -fPIC -O2 \
			-nvcc_options=relocatable-device-code=true -c $name.cu -o $OUT/_objs/$name/$name.o
		rdcwrap-cc -shared -Wl,-z,now,--gc-sections $OUT/_objs/$name/$name.o -o $OUT/lib$name.so
	done
	rdcwrap-cc -c main.cpp
	rdcwrap-cc main.o $OUT/_objs/*/*.o -o $OUT/app
	rdcwrap-cc main.o -Wl,-no-as-needed,-z,now -L$OUT -l{top,left,right,base} -o $OUT/test
	assert_equal "$($OUT/app)" "diamond: 42 (right)"
	assert_equal "$(LD_LIBRARY_PATH=$OUT $OUT/test)" "diamond: 42 (right)"
}
