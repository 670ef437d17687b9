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

static bool add_check(const struct link *link, const char *function, const char *name,
                      struct span object, struct additions *out)
{
	if (wrappers_taken_by_user(link, function))
		return true;
	explain("adding a check to %s, since a launch may cross to another CUDA runtime", function);
	return wrappers_add(link, name, object, out);
}

bool launches_guard(const struct device_side *side, bool as_caller, struct additions *out)
{
	uint16_t machine = side->link->inputs.machine;

	as_caller = as_caller && device_side_may_import(side, LAUNCH);
	if (!processor_has_runtime(machine) || !(as_caller || launches_has_kernels(side)))
		return true;
	return add_check(side->link, LAUNCH_ENDS, "launch_callee.o", callee_object(machine), out) &&
	       (!as_caller ||
	        add_check(side->link, LAUNCH, "launch_caller.o", caller_object(machine), out));
}
