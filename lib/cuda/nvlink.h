/* One run of nvlink as a job: its inputs, its command, and what it says. */
#pragma once

#include "cuda/pruning.h"
#include "cuda/toolkit.h"
#include "job/job.h"
#include "select/selection.h"

/* fatbinary compresses a cubin of more bytes than this without being asked. */
#define NVLINK_COMPRESSED_PAST 10000000

/* Part of what nvlink says under -dlto of an input that has no IR. */
#define NVLINK_PARTIAL_LTO "so doing partial LTO"

/* What the jobs for all archs of one image read. */
struct nvlink_inputs {
	const struct link *link;
	const char *folder;
	struct modules modules;          /* those that have code */
	VEC(struct staged_file *) files; /* one for each of those, then the line's device files */
	bool keeps_all, needs_runtime;
	bool lacks_lists; /* of what host code names, so that they are no part of the key */
	struct span kept; /* see pruning_list */
};

/* `whole_objects` is for a toolkit that may read more of them than we know of. Reports a failure.
 */
bool nvlink_inputs_plan(const struct link *link, const struct unit *unit, const struct group *group,
                        const struct pruning *pruning, bool whole_objects,
                        struct nvlink_inputs *out);

/* For inputs that are no image's: fills in the folder and the files. Reports a failure. */
bool nvlink_inputs_stage(struct nvlink_inputs *inputs, bool whole_objects);

/*
 * Its results are the cubin and the listing of the modules that it linked; for a virtual arch, the
 * listing alone. Reports a failure.
 */
bool nvlink_job(const struct nvlink_inputs *inputs, const struct toolkit *toolkit, const char *arch,
                bool lto, struct job *out);

/* A job whose result is the PTX that LTO makes of the inputs' IR. Reports a failure. */
bool nvlink_ptx_job(const struct nvlink_inputs *inputs, const struct toolkit *toolkit,
                    const char *arch, struct job *out);

/* Appends the ids of the modules that the job took from libraries by itself, such as cudadevrt's.
 */
void nvlink_extra_ids(const struct job *job, struct args *out);

/* Whether nvlink has to be told to keep the kernels and variables that no module's host code names.
 */
bool nvlink_must_ignore_host_info(const struct nvlink_inputs *inputs,
                                  const struct toolkit *toolkit);

/* Whether nvlink is given code that is in none of the link's modules. */
bool nvlink_has_foreign_code(const struct link *link, const struct toolkit *toolkit);

/* The same, or an option has it read or write a file. */
bool nvlink_uses_other_files(const struct link *link, const struct toolkit *toolkit);

/* Whether it has to be set up for LTO even where no module has IR. */
bool nvlink_may_do_other_lto(const struct link *link, const struct toolkit *toolkit);

/* What nvlink loads for LTO, or NULL if the toolkit lacks it. */
const char *nvlink_nvvm_library(const struct toolkit *toolkit);

/* The symbols that nvlink calls undefined. */
struct args nvlink_undefined(const char *text);
