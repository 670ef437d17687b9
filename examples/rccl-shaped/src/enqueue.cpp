#include <cstring>

#include "device.h"
#include "minicoll.h"

#define NAME(name) #name,
static const char *const names[] = { FUNCTIONS(NAME) };

// The one kernel reaches every function through a table in another file.
extern "C" __global__ void minicoll_kernel(int function, Work work)
{
	function_table[function](work);
}

static hipError_t run(int function, void *rows, std::size_t bytes, Work work)
{
	hipError_t status = hipMalloc(&work.rows, bytes);

	if (status != hipSuccess)
		return status;
	status = hipMemcpy(work.rows, rows, bytes, hipMemcpyHostToDevice);
	if (status == hipSuccess) {
		minicoll_kernel<<<1, 64>>>(function, work);
		status = hipGetLastError();
	}
	if (status == hipSuccess)
		status = hipMemcpy(rows, work.rows, bytes, hipMemcpyDeviceToHost);
	(void)hipFree(work.rows);
	return status;
}

const char *minicoll_run(const char *function, void *rows, std::size_t bytes, int ranks, int count)
{
	for (const char *const &name : names) {
		if (std::strcmp(name, function) == 0) {
			hipError_t status =
				run(&name - names, rows, bytes, { nullptr, ranks, count });

			return status == hipSuccess ? nullptr : hipGetErrorName(status);
		}
	}
	return "no such function";
}
