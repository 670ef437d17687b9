# CUDA modules from clang, like those of `module` in tests/support/cuda.bash.
# shellcheck shell=bash

# clang_module NAME [CALLEE...] [-FLAG...]: NAME.o for sm_90, by $CLANG. It takes a small header of
# ours, since each clang can read the headers of only some toolkits.
# shellcheck disable=SC2153 # helpers.bash sets ROOT
clang_module() {
	local names=() sources=$TMPDIR/../clang-sources
	while [[ $# -gt 0 && $1 != -* ]]; do
		names+=("$1")
		shift
	done
	mkdir -p "$sources"
	cp "$ROOT/tests/hip/sources/cuda-lite.h" "$sources"
	(cd "$sources" && module_source "${names[@]}")
	fixture "${names[0]}.o" "$sources/${names[0]}.cu" "${CLANG:-clang++-22}" "${CLANG_CUDA[@]}" \
		-include cuda-lite.h -fgpu-rdc -fPIC -O2 -c "$@"
}

# Sets CLANG_CUDA to the flags that make clang use the toolkit on PATH.
use_clang_cuda() {
	local root
	root=$(cuda_root) || return
	CLANG_CUDA=(--cuda-path="$root" --ptxas-path="$root/bin/ptxas" -Wno-unknown-cuda-version
		-nogpuinc -nogpulib -Xclang -target-sdk-version=12.0 --cuda-feature=+ptx80
		--offload-arch=sm_90 -Qunused-arguments)
}
