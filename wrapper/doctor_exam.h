/*
 * A small real build in the temporary folder, which tells whether a tool works. Each step is a
 * fresh rdcwrap, as in a user's build. The first step to fail writes the finding; those after it
 * do nothing.
 */
#pragma once

#include "doctor.h"

struct exam {
	struct finding finding;
	const char *setting; /* that chooses another tool, or NULL */
	enum verdict stakes; /* the verdict if a step fails */
	bool failed;
};

/* Asks the tool for its version. */
struct exam exam_begin(const char *name, const char *path, const char *setting,
                       enum verdict stakes);

/* A new path for an output, or with `text` for a source, which it writes. */
const char *exam_file(struct exam *exam, const char *name, const char *text);

/* Runs `rdcwrap FLAGS WORDS...`; the words end in NULL. `doing` is a verb: "compile", "link". */
bool exam_step(struct exam *exam, const char *doing, const struct args *flags, ...)
	__attribute__((sentinel));

/* Checks that a linked file holds one device link, and returns it; else NULL. */
const struct earlier_link *exam_device_link(struct exam *exam, const char *path);

/* Runs a program that a step made. Returns its status, or -1 if the exam has failed already. */
int exam_run(struct exam *exam, const char *path, const char **output);

/* Fails the exam for a reason of the caller's. A NULL remedy is chosen by the output. */
void exam_fail(struct exam *exam, const char *summary, const char *output, const char *remedy);

/* Reports the finding, with `summary` if nothing failed. */
void exam_end(struct exam *exam, struct doctor *doctor, const char *summary);

/* Adds each program that the glob matches. */
void exam_add_matches(struct args *programs, const char *pattern);
