/* Runs jobs, side by side where they allow it. This is where a dry run parts from a real one. */
#pragma once

#include "job/job.h"

/*
 * Runs each job once those that it needs are done, within the cores, the memory and the
 * jobserver's tokens. Gives the first job that failed, or NULL. What that one printed is left for
 * job_show, since the caller may have a remedy that makes it moot. A job that has been run
 * already is not run again, and its failure counts.
 */
const struct job *jobs_run(const struct jobs *jobs);

/* In a dry run, prints the jobs and gives NULL. Otherwise it is jobs_run. */
const struct job *jobs_run_or_print(const struct jobs *jobs);

/* Passes on what the job printed, and gives its exit status. NULL gives 0. */
int job_show(const struct job *job);

/* Becomes the command, or in a dry run prints it. Gives an exit status. */
int step_aside(const struct command *command);
