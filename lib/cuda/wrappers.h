/* Puts functions of ours in front of the CUDA runtime's, by the linker's --wrap. */
#pragma once

#include "binary/elf_writer.h"
#include "input/additions.h"
#include "input/link.h"

/* Whether the user wraps the function: on the line, or in a library of the program. */
bool wrappers_taken_by_user(const struct link *link, const char *function);

/*
 * Puts one of lib/runtime's objects into the writer, and wraps whatever it has a wrapper for. Its
 * stand-ins are left to host/stand_ins.h.
 */
void wrappers_write(const struct link *link, struct elf_writer *writer, struct span object,
                    struct additions *out);

/* The same, as an object of its own with that name. */
bool wrappers_add(const struct link *link, const char *name, struct span object,
                  struct additions *out);
