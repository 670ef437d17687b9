/* The device links of a link: planned by the back ends, run, and then asked about. */
#pragma once

#include "input/additions.h"
#include "input/edits.h"
#include "job/job.h"
#include "select/selection.h"

/* An input whose host code a job compiles. */
struct remade {
	const struct object *object;
	const struct job *job;
};

struct device_link {
	const struct unit *unit;

	/* From the back end. */
	const char *path; /* of the object that its jobs write; NULL if there is none */
	const char *compiler;
	struct args archs;
	VEC(struct remade) remade;
	struct objects
		superseded; /* earlier device links that do not say which modules they have */

	/* It was refused for a wrong result that an image for each file would give as well. */
	bool fails_apart_too;

	size_t end_job;              /* its jobs come before this one */
	const struct object *object; /* at `path`; NULL until the jobs have run, so in a dry run */
};

struct device_side {
	const struct link *link;
	const struct selection *selection;
	VEC(struct device_link *) links;
	struct earlier_links kept;
	const struct device_link *refused; /* the one that could not be planned, or NULL */

	/* The link's inputs, then our own objects. */
	struct objects objects;
	struct slots live; /* by object: it holds a device link that will register modules */
	struct slots made; /* by object: the device link of ours that it holds */
};

/* Each of these reports a failure. */
bool device_side_plan(const struct link *link, const struct selection *selection,
                      const struct units *units, struct device_side *out, struct jobs *jobs);

/* After the jobs: reads the objects that they wrote. */
bool device_side_collect(struct device_side *side);

/* Takes out the earlier device links that are not kept, and puts in host code that was compiled. */
bool device_side_edit(const struct device_side *side, struct edits *edits);

/* Our objects, and the libraries that the back ends need. */
bool device_side_additions(const struct device_side *side, struct additions *out);

/* The unit that one of the planned jobs is for. */
const struct unit *device_side_unit_of(const struct device_side *side, const struct jobs *jobs,
                                       const struct job *job);

/* Whether the linker will, or may, load the object. */
bool device_side_may_load(const struct device_side *side, const struct object *object);

/* Whether it will, or may, load one that refers to a symbol which starts so. */
bool device_side_may_import(const struct device_side *side, const char *prefix);

/* Whether it will, or may, load device code of this back end. */
bool device_side_has_code(const struct device_side *side, const struct backend *backend);
