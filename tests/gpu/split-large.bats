#!/usr/bin/env bats
# Splitting at full size, on a GPU of sm_90.
load ../split/split

setup() {
	isolate
	require_gpu
	# shellcheck disable=SC2046
	mapfile -t ALL_ARCHS < <(gencode $(nvcc --list-gpu-code | sort -V | tail -12))
}

@test "a device link whose image passes 2 GiB, by an initialised array in each of 12 archs" {
	module user ballast -gencode=arch=compute_75,code=compute_75 && main_calling user
	fixture ballast.o "$SPLIT_SOURCES/ballast.cu" nvcc -dc -DBYTES=185000000 \
		-gencode=arch=compute_75,code=compute_75
	rdcwrap --rdcwrap-cache=off -dlink -no-compress "${ALL_ARCHS[@]}" user.o ballast.o -o dlink.o
	rdcwrap g++ main.o user.o ballast.o dlink.o -o app
	run -0 rdcwrap inspect --json app
	(($(json 'it["device_links"][0]["bytes"]') > 1 << 31))
	run -0 ./app
	assert_equal "$output" user=11

	rdcwrap g++ --rdcwrap-split=files main.o user.o ballast.o dlink.o -o app
	run -0 ./app
	assert_equal "$output" user=11
}

@test "300 fat binaries of 12 archs, which share mappings" {
	copies 300 "${ALL_ARCHS[@]}" -gencode=arch=compute_75,code=compute_75
	rdcwrap g++ --rdcwrap-split=per-arch "${COPIES[@]}" -o app
	assert_equal "$(./app run)" 300
	assert_equal "$(CUDA_MODULE_LOADING=EAGER ./app run)" 300
	keep_parts app sm_75 sm_90 sm_120 && assert_equal "$(./app run)" 300
	keep_parts app sm_75 sm_120 && assert_equal "$(./app run)" 300
}

@test "what the loader costs" {
	run -0 "$ROOT/bench/loader.py"
	assert_output "all 12 parts" "300 right"
	printf '# %s\n' "${lines[@]}" >&3
}
