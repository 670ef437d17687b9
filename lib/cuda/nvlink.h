/* One run of nvlink: its inputs, its command, what it says, and the key of its result. */
#pragma once

#include "cuda/toolkit.h"

/*
 * The device link's modules as numbered files, since nvlink misreads so many kinds of input. They
 * are copies, so an object that is rebuilt during a long link cannot get in under the old one's
 * key.
 */
struct nvlink_inputs {
	const struct device_link *device;
	const char *dir;
	struct modules modules; /* those that have code */
	struct args paths;
	bool whole_objects; /* for a toolkit that may read more of them than we know of */
	bool written;
};

bool nvlink_inputs_plan(const struct device_link *device, struct nvlink_inputs *out);
bool nvlink_inputs_write(struct nvlink_inputs *inputs);

/* Text from nvlink without the temporary folder, so that it can be kept. */
const char *nvlink_portable_text(const struct nvlink_inputs *inputs, const char *text);

/* Such text with the user's names for the files. */
const char *nvlink_named_text(const struct nvlink_inputs *inputs, const char *text);

/* The symbols that nvlink calls undefined. */
struct args nvlink_undefined(const char *text);

struct nvlink_run {
	struct nvlink_inputs *inputs;
	const struct toolkit *toolkit;
	const char *arch;
	bool lto;
	const char *cubin;   /* NULL for a virtual arch, which has only the listing */
	const char *listing; /* of the modules that it linked */
};

/* `lto` chooses the toolkit's options. Reports a failure. */
bool nvlink_plan(struct nvlink_inputs *inputs, const struct toolkit *toolkit, const char *arch,
                 bool lto, struct nvlink_run *run, struct command *out);

/* A hash of all that the run's result depends on, or NULL if its options name files. */
const char *nvlink_key(const struct nvlink_run *run);

/* The ids in the listing that are not among the inputs, one a line. */
const char *nvlink_extra_ids(const struct nvlink_run *run);

/* A folder that nvlink can load libnvvm from, made if the toolkit's lacks it. NULL on failure. */
const char *nvlink_nvvm_dir(const struct toolkit *toolkit);
