#include "input/link.h"

#include "base/diag.h"
#include "base/path.h"
#include "input/vendor_deps.h"
#include "state/settings.h"

struct policy link_policy(const struct invocation *invocation,
                          const struct backend *const *backends)
{
	const struct line *line = &invocation->line;
	struct policy policy = {
		.goal = line->phase == PHASE_LINK ? GOAL_HOST_LINK : GOAL_NONE,
		.output = line->output ? line->output : "a.out",
		.wants_no_device_link = settings.dlink == DLINK_OFF,
		.compiles_first = settings.pic == PIC_ALWAYS,
	};

	vec_each (item, &line->items)
		policy.compiles_first |= item_is_gpu_source(item);
	each_backend (backend, backends)
		if (backend->set_policy)
			backend->set_policy(backend, invocation, &policy);
	if (policy.declined)
		policy.goal = GOAL_NONE;
	return policy;
}

static bool stays_on_line(const struct line *line, const struct item *source,
                          const struct map *compiled)
{
	return !map_get(compiled, source->arg.value) || source_stays_on_link(line, source);
}

static struct args host_words(const struct invocation *invocation, const struct map *compiled)
{
	const struct line *line = &invocation->line;
	struct args words = { 0 };
	bool compiles = false, had_sources = false;

	vec_each (item, &line->items) {
		had_sources |= item_is_source(item);
		compiles |= item_is_source(item) && stays_on_line(line, item, compiled);
	}
	vec_each (item, &line->items) {
		const struct arg *arg = &item->arg;

		if (arg->role == ROLE_LANGUAGE ||
		    (arg->role == ROLE_COMPILE_ONLY && had_sources && !compiles) ||
		    (invocation->family == FAMILY_ANY && arg->dialect &&
		     arg->dialect != DIALECT_GCC))
			continue;
		if (item_is_source(item) && !stays_on_line(line, item, compiled))
			args_add(&words, map_get(compiled, arg->value));
		else if (item->language_option)
			args_add(&words, "-x", item->language_option, arg->value, "-x", "none");
		else
			arg_emit(arg, &words);
	}
	if (compiled->entries)
		allow_unused_options(invocation->driver, &words);
	return words;
}

static bool parse_host_line(struct link *link, const struct map *compiled)
{
	const struct backend *gpu_driver = link->policy.gpu_driver;
	const char *driver = link->invocation->driver;
	struct args words =
		gpu_driver ? (struct args){ 0 } : host_words(link->invocation, compiled);

	if (gpu_driver) {
		if (!gpu_driver->host_words(link->invocation, compiled, &driver, &words))
			return false;
		args_add(&words, "-o", link->output);
	}
	return host_line_parse(&link->host, driver, &words, compiled);
}

static void list_modules(struct link *link, const struct object *object)
{
	vec_each (module, &object->modules)
		vec_push(&link->modules, module);
}

bool link_scan(struct link *link, const struct map *compiled)
{
	enum goal goal = link->policy.goal;
	struct input_search search = {
		.loader = link->loader,
		.invocation = link->invocation,
		.named_archives_are_whole = goal == GOAL_SEAL,
		.old_output = goal == GOAL_DEVICE_LINK ? link->policy.output : NULL,
	};

	if (!parse_host_line(link, compiled) || !inputs_find(&link->host, &search, &link->inputs))
		return false;

	struct args more = vendor_dependencies(&link->inputs, &search);

	if (more.len && (!host_line_extend(&link->host, &more) ||
	                 !inputs_find(&link->host, &search, &link->inputs)))
		return false;
	if (link->inputs.output)
		link->output = link->inputs.output;

	/* Device code that is left in a shared library cannot be sealed in. */
	if (goal != GOAL_SEAL && !libraries_find(link->loader, &link->host, &link->inputs,
	                                         link->output, &link->libraries))
		return false;
	vec_each (object, &link->inputs.objects)
		if (!object_is_shared(object))
			list_modules(link, object);
	vec_each (library, &link->libraries.list)
		list_modules(link, library);
	return true;
}

struct modules link_modules_of(const struct link *link, const struct backend *backend)
{
	struct modules modules = { 0 };

	vec_each (module, &link->modules)
		if (module->backend == backend)
			vec_push(&modules, module);
	return modules;
}

enum deferral link_deferral(const struct link *link)
{
	if (link->policy.goal == GOAL_DEVICE_LINK)
		return settings.dlink == DLINK_DEFER ? DEFER_IF_IT_FAILS : DEFER_NEVER;
	if (!link->inputs.shared)
		return DEFER_NEVER;
	if (link->policy.wants_no_device_link)
		return DEFER_ALWAYS;
	return link->invocation->build.lone_library ? DEFER_IF_IT_FAILS : DEFER_NEVER;
}

bool link_has_modules(const struct link *link)
{
	vec_each (module, &link->modules)
		if (!module->is_runtime)
			return true;
	return false;
}

bool link_has_device_code(const struct link *link)
{
	vec_each (file, &link->inputs.files)
		if (file->has_device_code && file->kind != FILE_SHARED && !file_is_runtime(file))
			return true;
	return link_has_modules(link);
}

bool link_check_output(const struct link *link, bool quiet)
{
	const char *clash = NULL;

	if (!path_exists(link->output))
		return true;
	vec_each (file, &link->inputs.files)
		if (path_same_file(file->path, link->output))
			clash = "an input";
	vec_each (item, &link->invocation->line.items)
		if (item->arg.role == ROLE_INPUT && path_same_file(item->arg.value, link->output) &&
		    (item_is_source(item) || link->policy.goal != GOAL_DEVICE_LINK))
			clash = item_is_source(item) ? "a source" : "an input";
	if (clash && !quiet)
		diag_error("%s: the output is also %s; give it another name", link->output, clash);
	return !clash;
}
