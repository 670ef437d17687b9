/* A job in which nvlink makes PTX of LTO IR, and the module that stands for its result. */
#pragma once

#include "cuda/toolkit.h"
#include "input/link.h"
#include "job/job.h"

/* The options of its compile that shape its code. One LTO link can have only one such set. */
const char *ir_options(const struct code *ir);

/* A job that optimises the modules' IR together, but not with any other. Reports a failure. */
bool ir_compile_job(const struct link *link, const struct toolkit *toolkit,
                    const struct modules *modules, const char *arch, struct job *out);

/* These two are for such a job that has succeeded. For the first, see cuda/registers.h. */
unsigned ir_registers_of_callers(const struct job *job);

/* A module with the PTX and the first module's id, whose functions keep to that many registers. */
const struct module *ir_compiled(const struct job *job, unsigned function_registers);
