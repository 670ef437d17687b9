#include "link.h"

#include "host/exports.h"
#include "host/protect_symbols.h"
#include "host/stand_ins.h"
#include "job/runner.h"
#include "pack/seal.h"
#include "pack/seal_variables.h"
#include "pack/shrink.h"
#include "pack/split.h"
#include "select/members.h"
#include "select/units.h"

static bool run(struct attempt *attempt, const struct jobs *jobs)
{
	return !(attempt->failed = jobs_run_or_print(jobs));
}

bool link_attempt(struct graph *graph, const struct lessons *lessons, struct attempt *attempt)
{
	const struct link *link = graph->link;
	struct selection *selection = &attempt->selection;
	struct device_side *device = &attempt->device;
	struct host_link *host = &attempt->host;

	/* Which modules, in which images, for which archs; then link those. */
	if (!seal_check_inputs(link) ||
	    !members_select(graph, settings.members, lessons, selection) ||
	    !seal_check_variables(link, selection) ||
	    !units_divide(graph, selection, lessons, &attempt->units) ||
	    !device_side_plan(link, selection, &attempt->units, device, &attempt->device_jobs) ||
	    !run(attempt, &attempt->device_jobs))
		return false;
	if (link->policy.goal == GOAL_DEVICE_LINK)
		return true;

	/* What becomes of the inputs, now that those images stand for their device code. */
	if (!device_side_collect(device) || !device_side_edit(device, &host->edits) ||
	    !copies_conceal(link, &host->edits, &host->changes) ||
	    !shrink_device_code(device, &host->edits, &host->additions))
		return false;
	if (link->policy.goal == GOAL_SEAL)
		return seal_plan(device, &host->edits, &host->jobs) && run(attempt, &host->jobs);

	/* The rest depends on the sizes of the images, so is planned only now. */
	return device_side_additions(device, &host->additions) &&
	       stand_ins_apply(device, &host->additions, &host->edits) &&
	       split_plan(device, &host->edits, &host->additions, &host->afterwards) &&
	       exports_plan(device, &host->additions, &host->changes) &&
	       protect_symbols(device, &host->additions, &host->causes) &&
	       host_link_plan(device, host) && run(attempt, &host->jobs);
}
