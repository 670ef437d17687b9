#include "input/member_loading.h"

#define NOWHERE SIZE_MAX

struct mentions {
	VEC(const struct input *) list;
};

/* A symbol that some archive member defines. */
struct symbol {
	struct objects definers;
	size_t eager_at; /* the first position where it is defined without any member */
	bool unsure;     /* an option redirects references to it */
	bool wanted;
};

struct work {
	const struct object *object;
	enum load load;
	size_t position; /* by which every linker has loaded it */
};

struct loading {
	const struct link *link;
	uint8_t *loads; /* by object; NULL until the first question */
	struct objects pulled, sure;
	struct map symbols;
	struct slots lazy_mentions; /* by file */
	VEC(struct work) queue;
	bool opaque; /* something may refer to anything */
};

static void define(struct loading *loading, const char *name, const struct object *object)
{
	/* The references to an earlier device link will be to ours. */
	if (object->eager || object->is_only_link)
		return;

	struct symbol **slot = (void *)map_slot(&loading->symbols, name);

	if (!*slot) {
		*slot = NEW(struct symbol);
		(*slot)->eager_at = NOWHERE;
	}

	struct objects *definers = &(*slot)->definers;

	if (!definers->len || definers->items[definers->len - 1] != object)
		vec_push(definers, object);
}

/* The archive's index spares us reading each member, and is what the linker goes by. */
static void index_file(struct loading *loading, const struct file *file)
{
	struct archive_symbols listed = { 0 };
	bool indexed = file->archive.index.size && !archive_read_index(&file->archive, &listed);

	for (size_t i = 0; indexed && i < listed.len; i++)
		define(loading, listed.items[i].name, file->objects.items[listed.items[i].member]);
	vec_each (object, &file->objects) {
		/* ar lists bitcode only if it has the right plug-in, and lld does not mind. */
		if (indexed && object->format != OBJECT_BITCODE &&
		    object->host_bytes.data == object->bytes.data)
			continue;
		loading->opaque |= object_symbols(object)->opaque;
		vec_each (symbol, &object_symbols(object)->list)
			if (symbol.defined)
				define(loading, symbol.name, object);
	}
}

static void load(struct loading *loading, const struct object *object, enum load load,
                 size_t position)
{
	if (loading->loads[object->index] >= load)
		return;
	loading->loads[object->index] = (uint8_t)load;
	vec_push(&loading->queue,
	         (struct work){ .object = object, .load = load, .position = position });
	if (load == LOAD_SURELY)
		vec_push(&loading->sure, object);
}

/* Where a linker that goes through the line once, from `position`, comes to the object. */
static size_t next_mention(const struct loading *loading, const struct object *object,
                           size_t position)
{
	const struct mentions *mentions = slots_get(&loading->lazy_mentions, object->file->index);

	for (size_t i = 0; mentions && i < mentions->list.len; i++)
		if (mentions->list.items[i]->group_end >= position)
			return mentions->list.items[i]->position;
	return NOWHERE;
}

static void refer(struct loading *loading, const char *name, enum load how, size_t position)
{
	struct symbol *symbol = map_get(&loading->symbols, name);

	if (!symbol)
		return;

	const struct object *first = symbol->definers.items[0];
	size_t found = next_mention(loading, first, position);

	if (how == LOAD_SURELY && symbol->definers.len == 1 && symbol->eager_at == NOWHERE &&
	    !symbol->unsure && found != NOWHERE)
		load(loading, first, LOAD_SURELY, found);
	if (symbol->wanted)
		return;
	symbol->wanted = true;
	vec_each (definer, &symbol->definers)
		if (next_mention(loading, definer, 0) < symbol->eager_at)
			load(loading, definer, LOAD_MAYBE, 0);
}

static void drain(struct loading *loading)
{
	vec_each (object, &loading->pulled)
		load(loading, object, LOAD_SURELY, next_mention(loading, object, 0));
	vec_each (work, &loading->queue) {
		/* An earlier device link pulls in all that it covers, but it may not be there. */
		if (work.object->is_only_link)
			continue;
		loading->opaque |= object_symbols(work.object)->opaque;
		vec_each (symbol, &object_symbols(work.object)->list)
			if (symbol.common || (!symbol.defined && !symbol.weak))
				refer(loading, symbol.name, symbol.common ? LOAD_MAYBE : work.load,
				      work.position);
	}
	loading->pulled.len = loading->queue.len = 0;
}

static void note_definitions(struct loading *loading, const struct object *object, size_t position)
{
	vec_each (from, &object_symbols(object)->list) {
		struct symbol *symbol =
			from.defined && !from.common ? map_get(&loading->symbols, from.name) : NULL;

		if (symbol && position < symbol->eager_at)
			symbol->eager_at = position;
	}
}

/* Options that may pull in members, each linker in its own way. */
static void follow_option(struct loading *loading, const struct arg *option)
{
	if (arg_is(option, LD_undefined_glob))
		loading->opaque = true;
	if (!arg_is(option, LD_wrap, LD_defsym, LD_init, LD_fini, LD_export_dynamic_symbol))
		return;

	struct args names = str_split(option->value, "=+- ()");

	vec_each (name, &names) {
		struct symbol *symbol = map_get(&loading->symbols, name);

		if (symbol)
			symbol->unsure = true;
		refer(loading, name, LOAD_MAYBE, 0);
		refer(loading, str_format("__wrap_%s", name), LOAD_MAYBE, 0);
	}
}

static void add_lazy(struct loading *loading, const struct input *input)
{
	struct mentions *mentions = slots_get(&loading->lazy_mentions, input->file->index);

	if (!mentions) {
		slots_set(&loading->lazy_mentions, input->file->index,
		          mentions = NEW(struct mentions));
		index_file(loading, input->file);
	}
	vec_push(&mentions->list, input);
}

static void begin(struct loading *loading)
{
	const struct link *link = loading->link;
	const struct inputs *inputs = &link->inputs;

	loading->loads = arena_alloc(link->loader->object_count + 1);

	/* A source that was not compiled first may refer to anything. */
	vec_each (arg, &link->host.args)
		loading->opaque |= item_is_source(&arg->item) && !item_is_header(&arg->item) &&
		                   !arg->word_count;
	vec_each (input, &inputs->list)
		if (input->lazy)
			add_lazy(loading, input);
	vec_each (input, &inputs->list) {
		for (size_t i = 0; !input->lazy && i < input->file->objects.len; i++) {
			const struct object *object = input->file->objects.items[i];

			note_definitions(loading, object, input->position);
			load(loading, object, object->eager ? LOAD_SURELY : LOAD_MAYBE,
			     input->position);
		}
	}
	vec_each (option, &inputs->options)
		follow_option(loading, &option);
	vec_each (root, &inputs->roots)
		refer(loading, root, LOAD_SURELY, 0);
	if (!inputs->shared && link->policy.goal != GOAL_DEVICE_LINK)
		refer(loading, "main",
		      line_last(&link->host.line, GCC_nostartfiles, GCC_nostdlib) ? LOAD_MAYBE
		                                                                  : LOAD_SURELY,
		      0);
}

struct loading *loading_new(const struct link *link)
{
	return arena_copy(&(struct loading){ .link = link }, sizeof(struct loading));
}

const struct objects *loading_sure(struct loading *loading)
{
	if (!loading->loads)
		begin(loading);
	drain(loading);
	return &loading->sure;
}

enum load loading_of(struct loading *loading, const struct object *object)
{
	if (object->eager)
		return LOAD_SURELY;
	loading_sure(loading);

	enum load load = loading->loads[object->index];

	return load == LOAD_NEVER && loading->opaque ? LOAD_MAYBE : load;
}

void loading_pull(struct loading *loading, const struct object *object)
{
	if (!object->eager)
		vec_push(&loading->pulled, object);
}

struct map loading_undefined(struct loading *loading)
{
	struct map users = { 0 };

	vec_each (object, &loading->link->inputs.objects)
		if (!object_is_shared(object) && loading_of(loading, object) != LOAD_NEVER)
			vec_each (symbol, &object_symbols(object)->list)
				if (!symbol.defined)
					map_add(&users, symbol.name, object);
	return users;
}
