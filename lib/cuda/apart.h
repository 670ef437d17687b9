/* Lets the files of one image each keep their own code for a template or an inline function. */
#pragma once

#include "cuda/unit_options.h"
#include "job/job.h"

/* A unit's groups, in which a module that needs other names is replaced by a copy that has them. */
struct apart {
	struct groups groups;

	/* arch -> the struct groups that nvlink gets instead, where their IR has become PTX */
	struct map compiled;

	bool fails_apart_too; /* for struct device_link */
};

/*
 * Starts from the groups in `out`. What it has to run for that is added to the jobs, whether it
 * worked or not. Reports a symbol that cannot be kept apart.
 */
bool apart_plan(const struct link *link, const struct unit *unit,
                const struct unit_options *options, struct jobs *jobs, struct apart *out);
