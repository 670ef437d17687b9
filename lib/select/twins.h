/* Modules that have one id but different code, as when a source is built with other macros. */
#pragma once

#include "select/graph.h"
#include "select/selection.h"

/* The same for two pieces of code just if their digests can be compared. Libraries store it. */
uint64_t twins_target(const struct module *module, const struct code *code);

/* Whether two modules of one id differ for an arch that both have, or have none to compare. */
bool modules_are_twins(const struct module *one, const struct module *other);

/* By object: those of the libraries in use that have a twin in another of them. */
struct slots twins_among(const struct link *link, const struct slots *in_use);

/* Why the later library cannot run its own code if it is loaded after the first, or NULL. */
const char *twins_conflict(const struct module *first, const struct module *later);

/* Refuses a link in which some module would run its twin's code. */
bool twins_check(const struct link *link, const struct selection *selection);
