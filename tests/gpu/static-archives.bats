#!/usr/bin/env bats
# NVIDIA's real static libraries. These need a toolkit that has them, as a full install does.

load ../helpers

setup() {
	require_gpu
	isolate
}

@test "libcupti_static.a goes into a shared library, whose CUPTI calls see a kernel" {
	cat >profile.cu <<-'END'
		#include <cupti.h>
		#include <cstdlib>
		static int kernels;
		__global__ void watched() {}
		static void give(uint8_t **buffer, size_t *size, size_t *most) {
		    *buffer = (uint8_t *)aligned_alloc(8, *size = 1 << 20);
		    *most = 0;
		}
		static void take(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t used) {
		    for (CUpti_Activity *record = 0; !cuptiActivityGetNextRecord(buffer, used, &record);)
		        kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
		}
		extern "C" int profile_run() {
		    if (cuptiActivityRegisterCallbacks(give, take) ||
		        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
		        return -1;
		    for (int i = 0; i < 3; i++)
		        watched<<<1, 1>>>();
		    cudaDeviceSynchronize();
		    cuptiActivityFlushAll(1);
		    return kernels;
		}
	END
	rdcwrap -c -arch=native profile.cu
	main_calling profile
	if nvcc --version | grep -q 'release 13\.0'; then
		run ! plain_link -shared profile.o -lcupti_static -o libprofile.so
		assert_output R_X86_64_PC32 "recompile with -fPIC"
	fi

	for linker in bfd gold; do
		rdcwrap g++ -fuse-ld=$linker -shared profile.o -lcupti_static -o libprofile.so
		assert_contains "$(nm -D --defined-only libprofile.so)" cuptiActivityEnable
		g++ main.o ./libprofile.so -o app
		assert_equal "$(./app)" profile=3
	done
}

@test "static cuFFT gives the right transform from a plain g++ line" {
	cat >fft.cpp <<-'END'
		#include <cuda_runtime.h>
		#include <cufft.h>
		extern "C" int fft_run() {
		    cufftComplex host[8], *data;
		    cufftHandle plan;
		    for (int i = 0; i < 8; i++)
		        host[i] = { float(i + 1), 0 };
		    cudaMalloc(&data, sizeof(host));
		    cudaMemcpy(data, host, sizeof(host), cudaMemcpyHostToDevice);
		    if (cufftPlan1d(&plan, 8, CUFFT_C2C, 1) || cufftExecC2C(plan, data, data, CUFFT_FORWARD))
		        return -1;
		    cudaMemcpy(host, data, sizeof(host), cudaMemcpyDeviceToHost);
		    return int(host[0].x + 0.5) * 10 - int(host[4].x - 0.5);
		}
	END
	rdcwrap -c fft.cpp
	main_calling fft
	run ! plain_link main.o fft.o -lcufft_static -lculibos -o app
	assert_output __cudaRegisterLinkedBinary

	rdcwrap g++ main.o fft.o -lcufft_static -o app
	assert_equal "$(./app)" fft=364
}

@test "static cuBLAS gives the right product from a plain g++ line" {
	cat >blas.cpp <<-'END'
		#include <cublas_v2.h>
		#include <cuda_runtime.h>
		extern "C" int blas_run() {
		    float host[] = { 1, 2, 3, 4, 0, 0, 0, 0 }, one = 1, zero = 0, *a;
		    cublasHandle_t handle;
		    cudaMalloc(&a, sizeof(host));
		    cudaMemcpy(a, host, sizeof(host), cudaMemcpyHostToDevice);
		    if (cublasCreate(&handle) ||
		        cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, a, 2, a, 2, &zero, a + 4, 2))
		        return -1;
		    cudaMemcpy(host, a, sizeof(host), cudaMemcpyDeviceToHost);
		    return int(host[4]) * 1000000 + int(host[5]) * 10000 + int(host[6]) * 100 + int(host[7]);
		}
	END
	rdcwrap -c blas.cpp
	main_calling blas
	rdcwrap g++ main.o blas.o -lcublas_static -o app
	assert_equal "$(./app)" blas=7101522
}
