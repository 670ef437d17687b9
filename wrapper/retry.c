/*
 * Some faults show only when a linker fails. Each failure that has a remedy adds a lesson, and the
 * passes run again from the start with it. Nothing has to be undone, since an attempt changes
 * neither the inputs nor the output, and each lesson can be learnt only once.
 */
#include "retry.h"

#include "base/diag.h"
#include "binary/demangle.h"
#include "job/runner.h"
#include "link.h"
#include "record.h"
#include "select/diagnose.h"
#include "select/spares.h"
#include "select/takeover.h"

#include <stdlib.h>

static bool learn_to_keep_links(const struct unit *unit, struct lessons *lessons)
{
	bool learnt = false;

	vec_each (earlier, &unit->replaces)
		learnt |= unit->doubtful && earlier->maker == MAKER_NATIVE &&
		          map_add(&lessons->kept_links, earlier->object->name, earlier);
	return learnt;
}

static bool learn_to_defer(const struct link *link, const struct unit *unit,
                           struct lessons *lessons)
{
	if (lessons->defers || link_deferral(link) == DEFER_NEVER ||
	    !unit->backend->links_across_libraries)
		return false;
	explain("the device link is left to a later one, which will have what this one lacks");
	return lessons->defers = true;
}

static bool give_up_sharing(const struct selection *selection, struct lessons *lessons)
{
	vec_each (variable, &selection->shared)
		vec_push(&lessons->once_shared, variable);
	return true;
}

/* A library that was taken over only to spare it a second copy is not worth a failed link. */
static bool learn_to_skip_libraries(const struct link *link, const struct selection *selection,
                                    struct lessons *lessons)
{
	if (lessons->skips_unused_libraries || !selection->libraries_in_use.values.len)
		return false;

	struct slots used =
		libraries_in_use(link, selection->loading, &(struct module_set){ 0 }, false);

	vec_each (module, &link->modules)
		if (slots_get(&selection->libraries_in_use, module->object->index) &&
		    !slots_get(&used, module->object->index))
			lessons->skips_unused_libraries = true;
	return lessons->skips_unused_libraries && give_up_sharing(selection, lessons);
}

/* Without rdcwrap, each file has its own image and its own copy of a template's variable. */
static bool learn_to_keep_variables(const struct attempt *attempt, struct lessons *lessons)
{
	const struct device_link *refused = attempt->device.refused;

	if (!attempt->selection.shared.len || (refused && refused->fails_apart_too))
		return false;
	lessons->keeps_own_variables = true;
	return give_up_sharing(&attempt->selection, lessons);
}

static bool is_taken(const struct selection *selection, const struct object *library)
{
	vec_each (module, &library->modules)
		if (!module->is_runtime && map_get(&selection->modules.by_id, module->id))
			return true;
	return false;
}

/* A library may have been taken over all the same, for another reason. */
static void warn_of_kept_variables(const struct selection *selection, const struct lessons *lessons)
{
	struct map named = { 0 };

	vec_each (variable, &lessons->once_shared)
		if (!is_taken(selection, variable.library) &&
		    map_add(&named, variable.name, variable.name))
			warn("%s: as without rdcwrap, its %s is not that of %s, since one image "
			     "for both would not link; --rdcwrap-explain says why",
			     variable.library->name, demangle(variable.name), variable.other->name);
}

/* One image is what the native tools make, so its errors are the ones that people know. */
static bool learn_to_link_whole(const struct unit *unit, struct lessons *lessons)
{
	if (lessons->links_whole || unit->groups.len < 2)
		return false;
	return lessons->links_whole = true;
}

/* The unit whose device link is what failed, or NULL. */
static const struct unit *failed_unit(const struct attempt *attempt)
{
	return device_side_unit_of(&attempt->device, &attempt->device_jobs, attempt->failed);
}

/* The lessons that depend on what it was that failed. */
static bool learn_from_step(struct graph *graph, const struct attempt *attempt,
                            struct lessons *lessons)
{
	bool tool_failed = attempt->failed && !attempt->failed->action;
	const struct unit *unit = tool_failed ? failed_unit(attempt) : NULL;

	if (!tool_failed)
		return learn_to_skip_libraries(graph->link, &attempt->selection, lessons);
	if (!unit)
		return spares_leave_out(graph, &attempt->selection, &attempt->host.changes,
		                        lessons);
	return learn_to_keep_links(unit, lessons) || learn_to_defer(graph->link, unit, lessons) ||
	       learn_to_skip_libraries(graph->link, &attempt->selection, lessons) ||
	       spares_leave_out(graph, &attempt->selection, NULL, lessons) ||
	       learn_to_link_whole(unit, lessons);
}

/* To stop sharing a variable changes what the program does, so it is the last resort. */
static bool learn(struct graph *graph, const struct attempt *attempt, struct lessons *lessons)
{
	return !graph->failed && (learn_from_step(graph, attempt, lessons) ||
	                          learn_to_keep_variables(attempt, lessons));
}

static int report_failure(struct graph *graph, const struct attempt *attempt)
{
	const struct job *failed = attempt->failed;
	int status = failed ? job_show(failed) : EXIT_FAILURE;

	if (failed && !failed->action && failed_unit(attempt))
		diagnose_device_link(graph, failed_unit(attempt), failed);
	else if (failed && !failed->action && graph->link->policy.goal == GOAL_HOST_LINK)
		diagnose_host_link(graph->link, attempt->selection.loading);
	if (failed && strstr(failed->err, "reloc"))
		vec_each (cause, &attempt->host.causes)
			diag_error("%s", cause);
	diag_release_errors(true);
	return status;
}

int link_with_retries(const struct link *link, double started, bool *needless)
{
	struct graph graph = { .link = link };
	struct lessons lessons = { 0 };

	each_backend (backend, link->loader->backends)
		if (backend->open_link)
			backend->open_link(link);
	for (;;) {
		struct attempt *attempt = NEW(struct attempt);

		diag_hold_errors();
		if (link_attempt(&graph, &lessons, attempt)) {
			diag_release_errors(true);
			warn_of_kept_variables(&attempt->selection, &lessons);
			record_link(attempt, started);
			*needless =
				link->policy.goal == GOAL_HOST_LINK && !attempt->host.jobs.list.len;
			return 0;
		}
		if (!learn(&graph, attempt, &lessons))
			return report_failure(&graph, attempt);
		diag_release_errors(false);
		explain("the link is attempted again%s%s",
		        attempt->failed ? "; it had said:\n" : "",
		        attempt->failed ? attempt->failed->err : "");
	}
}
