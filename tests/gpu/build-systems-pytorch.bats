#!/usr/bin/env bats
# PyTorch's load() compiles relocatable device code if asked, but never device-links it.
load ../helpers

@test "load() builds an extension with device calls between its files" {
	require_gpu
	export TORCH_EXTENSIONS_DIR=$PWD
	TORCH_CUDA_ARCH_LIST=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | head -1) \
	PYTORCH_NVCC=rdcwrap CXX=rdcwrap-c++ run -0 python3 "$ROOT/examples/pytorch/run.py"
	assert_output "diamond: 42"
	refute_output "not compatible" "ABI-incompatible"

	# The same objects, linked as PyTorch would have without rdcwrap.
	plain_link -shared example/*.cuda.o -o plain.so
	run ! python3 -c 'import ctypes; ctypes.CDLL("./plain.so")'
	assert_output "undefined symbol: __cudaRegisterLinkedBinary"
}
