#!/usr/bin/env bats
# The doctor's program, on a real GPU and with the GPU hidden.
load ../helpers

@test "the doctor runs its kernel" {
	require_gpu
	run -0 rdcwrap doctor cuda --rdcwrap-nvcc=nvcc
	assert_output "ok       nvcc" "the default; links a program that runs on the GPU" \
		"ok       split: links a program that runs on the GPU"
}

@test "a driver with no GPU is no fault" {
	require_gpu
	CUDA_VISIBLE_DEVICES='' run -0 rdcwrap doctor cuda --rdcwrap-nvcc=nvcc
	assert_output "ok       nvcc" "no GPU here"
}
