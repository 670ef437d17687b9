/* Which shared libraries a device link takes over. docs/shared-libraries.md has the model. */
#pragma once

#include "select/selection.h"

/* Whether its modules will register with a device link outside it, if one offers. */
bool library_can_be_taken_over(const struct object *library);

/*
 * By object, the libraries that host code or the `taken` modules use, with their dependencies. With
 * `even_unused`, also those that the linker records all the same, for want of --as-needed.
 */
struct slots libraries_in_use(const struct link *link, struct loading *loading,
                              const struct module_set *taken, bool even_unused);

/* Whether a library's copy of a module will register with the device link that has `linked`. */
bool module_is_one_with(const struct module *copy, const struct module *linked,
                        const struct selection *selection);

/* For library_entanglement: whose device link each module would register with. */
struct map libraries_owners(const struct link *link, const struct selection *selection);

/* Why the library must be taken over though no device code refers to it, or NULL. */
const char *library_entanglement(const struct link *link, const struct selection *selection,
                                 const struct object *library, const struct map *owners,
                                 const struct module_set *taken);

/* Those that two libraries in use have in separate images, while host code sees just one. */
struct common_variables libraries_common_variables(const struct link *link,
                                                   const struct selection *selection,
                                                   const struct map *owners);
