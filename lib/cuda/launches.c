/*
 * A launch has two halves, which meet in the CUDA runtime:
 *
 *     app          __cudaPushCallConfiguration(grid), then base_kernel(arguments)
 *     libbase.so   base_kernel calls __cudaPopCallConfiguration(&grid), and then launches
 *
 * If the two files have a runtime each, the second half finds no grid and returns, and the caller
 * sees no error. cuda/two_runtimes.c refuses a link in which that is certain. But no link can
 * follow a pointer, and a program may take a kernel's address just to hand it back to its library.
 * So the rest is caught as it happens, by code that is added here.
 */
#include "cuda/launches.h"

#include "base/diag.h"
#include "binary/runtime_objects.h"
#include "cuda/wrappers.h"

#define LAUNCH_ENDS "__cudaPopCallConfiguration"

EMBED_RUNTIMES(callee_object, "launch_callee")
EMBED_RUNTIMES(caller_object, "launch_caller")

bool launches_has_kernels(const struct device_side *side)
{
	return device_side_may_import(side, LAUNCH_ENDS);
}

bool launches_guard(const struct device_side *side, bool as_caller, struct additions *out)
{
	const struct link *link = side->link;
	uint16_t machine = link->inputs.machine;
	bool as_callee = launches_has_kernels(side) && !wrappers_taken_by_user(link, LAUNCH_ENDS);

	as_caller = as_caller && device_side_may_import(side, LAUNCH) &&
	            !wrappers_taken_by_user(link, LAUNCH);
	if (!processor_has_runtime(machine) || !(as_callee || as_caller))
		return true;
	explain("adding a check on launches, since one may cross to another CUDA runtime");
	return (!as_callee || wrappers_add(link, "launch-callee.o", callee_object(machine), out)) &&
	       (!as_caller || wrappers_add(link, "launch-caller.o", caller_object(machine), out));
}
