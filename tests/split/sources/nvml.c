/* A stand-in for NVML, with the GPUs that $FAKE_GPUS lists, such as "80 120". It notes its use. */
#include <stdio.h>
#include <stdlib.h>

int nvmlInit_v2(void);
int nvmlShutdown(void);
int nvmlDeviceGetCount_v2(unsigned *count);
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device);
int nvmlDeviceGetCudaComputeCapability(void *device, int *major, int *minor);

static long gpus[8];
static unsigned gpu_count;

int nvmlInit_v2(void)
{
	char *rest = getenv("FAKE_GPUS");

	fclose(fopen("nvml-was-asked", "w"));
	for (gpu_count = 0; rest && *rest;)
		gpus[gpu_count++] = strtol(rest, &rest, 10);
	return gpu_count ? 0 : 9; /* NVML_ERROR_DRIVER_NOT_LOADED */
}

int nvmlShutdown(void)
{
	return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
	*count = gpu_count;
	return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device)
{
	*device = &gpus[index];
	return 0;
}

int nvmlDeviceGetCudaComputeCapability(void *device, int *major, int *minor)
{
	*major = (int)(*(long *)device / 10);
	*minor = (int)(*(long *)device % 10);
	return 0;
}
