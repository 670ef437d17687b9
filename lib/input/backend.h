/*
 * What CUDA and HIP each do for the passes that they share. A back end answers questions and plans
 * jobs. It changes neither the inputs nor the host line: it says what it wants of them.
 *
 * A function that returns false has reported why. Only the first group must be there.
 */
#pragma once

#include "cmdline/invocation.h"
#include "input/loader.h"

struct additions;
struct common_variables;
struct device_link;
struct device_side;
struct edits;
struct examining;
struct fat_format;
struct job;
struct jobs;
struct link;
struct loading;
struct policy;
struct sealing;
struct shrinking;
struct unit;

/* Whether an earlier device link can be done again from its modules. */
enum redo {
	REDO_YES,
	REDO_PERHAPS, /* a failure would not show that the modules are at fault */
	REDO_NO,
};

struct backend {
	const char *name;

	/* The sections that hold its device code in a linked file, with spaces between. */
	const char *sections;

	/* Parts of the names of the constructors, and of the sections, that its compilers add. */
	const char *generated_constructors, *generated_sections;

	/* Adds the object's modules, images and earlier links, and returns NULL or a fault. */
	const char *(*scan)(const struct backend *self, struct object *object,
	                    enum scan_depth depth);

	/* How well the code serves a link for `arch`: higher is better, 0 not at all. */
	unsigned (*fit)(const struct code *code, const char *arch);

	/* Plans the jobs that link the device link's unit, and fills in the rest of it. */
	bool (*plan_device_link)(const struct link *link, struct device_link *out,
	                         struct jobs *jobs);

	/* What the host link lacks for this back end's code. Called for every final link. */
	bool (*add_runtime)(const struct backend *self, const struct device_side *side,
	                    struct additions *out);

	/* ---- Compiles ---- */

	/* Whether it is the one to compile a source, or with NULL to take a line that has none. */
	bool (*compiles)(const struct invocation *invocation, const struct item *source);
	bool (*compile_command)(struct compile *compile, struct command *out);

	/* ---- The line ---- */

	/* Adds what its own drivers and options mean for a link. */
	void (*set_policy)(const struct backend *self, const struct invocation *invocation,
	                   struct policy *policy);

	/* For its GPU driver's line: that driver's host link, in gcc's syntax. */
	bool (*host_words)(const struct invocation *invocation, const struct map *compiled,
	                   const char **driver, struct args *out);

	/* For such a line with nothing to add: whether that driver would do just the same. */
	bool (*links_alike)(const struct link *link);

	/* The folders in which its toolkit may have the library file `name`, if that is one of its.
	 */
	struct args (*library_dirs)(const struct invocation *invocation, uint16_t machine,
	                            const char *name);

	/* Whether the host driver must not see this argument of its line. */
	bool (*withholds)(const struct backend *self, const struct link *link,
	                  const struct arg *arg);

	/* Keeps the host driver from doing a device link of its own. */
	bool (*conceal)(const struct backend *self, const struct link *link, struct edits *edits,
	                struct args *driver_words);

	/* ---- Modules and archs ---- */

	/* Is told of a link whose inputs are scanned, before the passes read any symbols. */
	void (*open_link)(const struct link *link);

	const char *(*read_symbols)(const struct module *module, const struct code *code,
	                            struct device_symbols *out);

	/* Whether the device linker or the driver supplies a symbol that no module defines. */
	bool (*is_builtin)(const char *symbol);

	/* Where the module's bytes are not all that a device link takes from it. */
	const char *(*hash)(const struct module *module);

	/* Gives the archs that the settings or the line ask for, if any. */
	bool (*asked_archs)(const struct link *link, struct args *out);

	/* Takes from the union of the modules' archs those that cannot or need not be linked. */
	bool (*prune_archs)(const struct link *link, const struct modules *modules,
	                    struct args *archs);

	/* Asks the device linker what the unit lacks, where its code is opaque. */
	bool (*find_missing)(const struct link *link, const struct unit *unit, struct args *out);

	/* Whether a device link can take modules over from shared libraries. */
	bool links_across_libraries;

	/* If so: how the names of the symbols by which modules register start. */
	const char *entry_prefix;
	struct code_digest (*code_digest)(const struct module *module, const struct code *code);

	/*
	 * Adds the variables of which two libraries have a copy each, while host code uses them as
	 * one. `named` has the host symbols that some file uses but does not register.
	 */
	void (*find_common_variables)(const struct objects *libraries, const struct map *named,
	                              struct common_variables *out);

	/* The name of a module's source file, or NULL if its id does not tell that. */
	const char *(*source_in_id)(const char *id);

	/* ---- Dividing a device link, if read_symbols can tell all that code refers to ---- */

	/* About how many nanoseconds the module adds to a link for the arch. */
	double (*link_time)(const struct module *module, const char *arch);

	/* Whether many images would be compressed where one would not, which pays for any copies.
	 */
	bool (*dividing_compresses)(const struct link *link, const struct unit *unit);

	/* The unit's archs, and any more that a driver may link it for when it is run. */
	struct args (*archs_to_run)(const struct unit *unit);

	/* Whether the driver has the symbol, and so serves all of a program's images alike. */
	bool (*is_system_call)(const char *symbol);

	/* A function by which the object may get at an image and look a symbol up in it, or NULL.
	 */
	const char *(*looks_up_by_image)(const struct object *object);

	uint64_t most_constant_bytes; /* in one image */

	/* ---- Earlier device links, if its scan finds any in relocatable objects ---- */

	/* Each is the arch that some version of its driver links for if it is told none. */
	const char *default_archs;

	/* Sets `why` unless the answer is yes. */
	enum redo (*can_redo)(const struct link *link, const struct earlier_link *earlier,
	                      const char **why);

	/* Whether the link's image shows that it was made from other code than the module's. */
	bool (*has_changed)(const struct earlier_link *earlier, const struct module *module);

	/* Takes the device links out of an object that holds other things too. */
	bool (*cut_out_links)(const struct object *object, struct edits *edits);

	/* ---- Shrinking, splitting and sealing: see shrink.h, model.h and seal.h in pack/ ---- */

	const struct shrinking *shrinking;
	const struct fat_format *fat_format;
	const struct sealing *sealing;

	/* ---- `inspect` and `verify`: see examine/inventory.h ---- */

	const struct examining *examining;

	/* ---- Afterwards ---- */

	/* For a message: the symbols that a failed device linker called undefined. */
	struct args (*undefined_in)(const char *said);

	/* For a message: where a symbol is that no module defines, and what to do; or NULL. */
	const char *(*locate)(const struct link *link, const char *symbol);

	/* Reports what the errors of a failed device link mean, other than those about symbols. */
	void (*diagnose_device_link)(const struct link *link, const struct unit *unit,
	                             const struct job *failed);

	/* Reports the causes of a failed host link that have to do with its code. */
	void (*diagnose_host_link)(const struct link *link, struct loading *loading);

	/* Whether there may be such a cause. It must be quick, as most links succeed. */
	bool (*doubts_host_link)(const struct link *link);

	/* Checks the finished program or library. */
	bool (*verify)(const struct backend *self, const struct device_side *side,
	               const struct object *output);
};

/* Declares `backend` as each in turn of a list that ends in NULL. */
#define each_backend(backend, list)                                                     \
	for (const struct backend *const *backend##_at = (list), *backend; /* NOLINT */ \
	     ((backend) = *backend##_at); backend##_at++)
