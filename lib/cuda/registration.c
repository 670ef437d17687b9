#include "cuda/registration.h"

#include "base/path.h"
#include "binary/elf_writer.h"
#include "binary/fatbin.h"
#include "binary/runtime_objects.h"
#include "cuda/compile.h"
#include "cuda/cuda.h"
#include "cuda/identity.h"
#include "cuda/module.h"
#include "cuda/record.h"
#include "cuda/renamed.h"
#include "cuda/two_runtimes.h"
#include "pack/prune.h"
#include "runtime/checksum.h"
#include "runtime/registration.h"

#include <stdlib.h>

EMBED_RUNTIMES(runtime_object, "registration")
EMBED_RUNTIMES(host_symbols_object, "host_symbols")

/* What a linker other than rdcwrap shows the user when it meets a placeholder. */
#define PLACEHOLDER_SYMBOL "rdcwrap_deferred_this_device_link__run_the_final_link_through_rdcwrap"

struct builder {
	const struct link *link;
	const struct unit *unit;
	struct elf_writer writer;
	struct out_section *tables, *strings, *ids, *spares;
	struct elf_symbol *arrive, *take;
	struct map libraries; /* path -> the symbol at its struct linked_library */
	struct map hidden;    /* the ids whose entries are not exported */
};

/* A module as the tables have it. */
struct listed {
	const struct module *module;
	size_t index;               /* in the order of their ids */
	size_t image;               /* the first that has it */
	struct elf_symbol *renamed; /* the list for struct takers_names, or NULL */
	size_t renamed_count;
};

struct roster {
	VEC(struct listed *) list;
	struct map by_id;
};

/* nvcc compiles its registration stub with the line's host flags. */
static bool line_hides_entries(const struct link *link)
{
	struct args flags = cuda_host_flags(&link->invocation->line);
	bool hides = false;

	vec_each (flag, &flags)
		if (str_after(flag, "-fvisibility="))
			hides = str_among(flag, "-fvisibility=hidden -fvisibility=internal");
	return hides;
}

/* What the line or a superseded device link hides stays hidden, unless a library must reach it. */
static struct map hidden_ids(const struct link *link, const struct unit *unit)
{
	struct map ids = { 0 };

	if (link->policy.gpu_driver && line_hides_entries(link))
		vec_each (module, &unit->modules.list)
			map_add(&ids, module->id, unit);
	vec_each (earlier, &unit->replaces)
		vec_each (symbol, &object_symbols(earlier->object)->list)
			if (symbol.defined && symbol.bound_locally &&
			    str_after(symbol.name, CUDA_ENTRY))
				map_add(&ids, str_after(symbol.name, CUDA_ENTRY), unit);
	vec_each (library, &link->libraries.list)
		vec_each (module, &library->modules)
			if (ids.entries && module->interposable)
				*map_slot(&ids, module->id) = NULL;
	return ids;
}

static struct elf_symbol *label(struct builder *builder, struct out_section *section,
                                const char *name)
{
	return elf_writer_symbol(&builder->writer, name, STB_LOCAL, section);
}

static void add_pointer(struct builder *builder, struct elf_symbol *target, int64_t addend)
{
	elf_writer_pointer(&builder->writer, builder->tables, target, addend);
}

static struct elf_symbol *add_string(struct builder *builder, struct out_section *section,
                                     const char *text)
{
	struct elf_symbol *start = label(builder, section, ".Lstring");

	pieces_add(&section->contents, span_of(text, strlen(text) + 1));
	return start;
}

static struct span module_section(const struct object *library)
{
	struct elf_section section = { 0 };

	elf_find(&library->elf, CUDA_MODULE_SECTION, &section);
	return section.data;
}

uint64_t registration_checksum(const struct object *library)
{
	struct span code = module_section(library);

	return checksum(code.data, code.size);
}

/* Where its library has the module's code. select/moved.h and cuda/apart.h give it other code. */
static uint64_t offset_of(const struct module *module)
{
	struct span section = module_section(module->object);
	uint64_t offset = (uintptr_t)module->bytes.data - (uintptr_t)section.data;

	return offset < section.size ? offset : NO_OFFSET;
}

/* Without its identity, a library could not register under other ids or names than its own. */
static struct taken_library describe(const struct builder *builder, const struct object *library,
                                     const struct roster *roster)
{
	const struct unit *unit = builder->unit;
	struct taken_library taken = {
		.name = library_name(library),
		.identity = library->identity,
		.checksum = registration_checksum(library),
		.needed_section = two_runtimes_need(builder->link, unit, library).section,
	};

	vec_each (module, &library->modules) {
		const struct listed *listed = map_get(&roster->by_id, module->id);

		taken.shares_state |= map_get(&unit->sharing.stateful, module->id) != NULL;
		if (listed && library->identity &&
		    (offset_of(module) == NO_OFFSET || renamed_is_registered(listed->module)))
			taken.checksum = 0;
	}
	return taken;
}

/* Another name for one of the runtime's functions. */
static struct elf_symbol *add_alias(struct builder *builder, const char *name, uint8_t binding,
                                    const struct elf_symbol *function)
{
	struct elf_symbol *alias = elf_writer_symbol(&builder->writer, name, binding, NULL);

	alias->section = function->section;
	alias->value = function->value;
	alias->type = STT_FUNC;
	return alias;
}

/* Our copies of a library's modules. */
struct copies {
	struct elf_symbol *by_rank;
	uint64_t count, image;
};

static struct copies add_copies(struct builder *builder, const struct object *library,
                                const struct roster *roster)
{
	struct copies copies = { .by_rank = label(builder, builder->tables, ".Lcopies"),
		                 .count = library->identity ? library->modules.len : 0 };
	uint64_t *indexes = arena_array(copies.count + 1, sizeof(*indexes));

	memset(indexes, 0xff, copies.count * sizeof(*indexes)); /* LIBRARY_NO_RANK */
	vec_each (module, &library->modules) {
		const struct listed *listed = map_get(&roster->by_id, module->id);

		if (listed && module->rank < copies.count) {
			indexes[module->rank] = listed->index;
			copies.image = listed->image;
		}
	}
	pieces_add(&builder->tables->contents, span_of(indexes, copies.count * sizeof(*indexes)));
	return copies;
}

/* A struct linked_library for each library that the link takes code from. Gives the first. */
static struct elf_symbol *add_libraries(struct builder *builder, const struct roster *roster,
                                        struct earlier_link *facts)
{
	const struct objects *libraries = &builder->unit->sharing.libraries;
	struct copies *copies = arena_array(libraries->len + 1, sizeof(*copies));
	struct map takers = { 0 };

	vec_each (library, libraries)
		copies[library_at] = add_copies(builder, library, roster);

	struct elf_symbol *first = label(builder, builder->tables, "rdcwrap_libraries");

	vec_each (library, libraries) {
		struct taken_library taken = describe(builder, library, roster);

		vec_push(&facts->libraries, taken);
		if (taken.identity && map_add(&takers, identity_taker(taken.identity), library))
			add_alias(builder, identity_taker(taken.identity), STB_WEAK, builder->take);
		map_add(&builder->libraries, library->path,
		        label(builder, builder->tables, ".Llibrary"));
		add_pointer(builder, add_string(builder, builder->strings, taken.name), 0);
		add_pointer(builder,
		            taken.needed_section
		                    ? add_string(builder, builder->strings, taken.needed_section)
		                    : NULL,
		            0);
		elf_writer_number(builder->tables, taken.checksum);
		elf_writer_number(builder->tables, taken.identity);
		add_pointer(builder, copies[library_at].by_rank, 0);
		elf_writer_number(builder->tables, copies[library_at].count);
		elf_writer_number(builder->tables, copies[library_at].image);
		pieces_zeros(&builder->tables->contents,
		             sizeof(struct linked_library) -
		                     offsetof(struct linked_library, table));
	}
	return first;
}

/*
 * For a GPU that the image has no code for, the driver links the modules' own. A library that has
 * been built again would have other private names in that than we register, so we keep a copy.
 * So we do of a module that cuda/apart.h has renamed.
 */
static struct elf_symbol *add_spare(struct builder *builder, const struct module *module)
{
	struct args gpus = shrink_kept_gpus(module->backend);
	struct pieces entries = { 0 };

	vec_each (code, &module->codes)
		if ((code->kind == CODE_PTX || !args_has(&builder->unit->archs, code->arch)) &&
		    (!gpus.len || shrink_keeps(module->backend, &module->codes, code, &gpus)))
			pieces_add(&entries, code->bytes);
	if (!entries.size)
		return NULL;

	struct elf_symbol *start = label(builder, builder->spares, ".Lspare");
	struct pieces fatbin = fatbin_build(&entries);

	pieces_append(&builder->spares->contents, &fatbin);
	pieces_pad(&builder->spares->contents, 8);
	return start;
}

/* A struct linked_module. Every module's entry is the one function, under another name. */
static void add_module(struct builder *builder, const struct listed *listed)
{
	const struct module *module = listed->module;
	const struct object *object = module->object;
	struct elf_symbol *library =
		object ? map_get(&builder->libraries, object->file->path) : NULL;
	struct elf_symbol *entry = add_alias(builder, str_format(CUDA_ENTRY "%s", module->id),
	                                     STB_GLOBAL, builder->arrive);
	struct elf_symbol *anchor =
		library ? NULL
			: elf_writer_symbol(&builder->writer,
	                                    str_format(CUDA_ANCHOR "%s", module->id), STB_GLOBAL,
	                                    NULL);
	const char *file = library  ? library_name(object)
	                   : object ? path_base(object->member ? object->member : object->name)
	                            : "";
	bool shares_state = map_get(&builder->unit->sharing.stateful, module->id);
	uint64_t offset = library ? offset_of(module) : 0;

	if (anchor && !module->is_runtime)
		add_alias(builder, str_format(IDENTITY_HOME "%s", module->id), STB_WEAK,
		          builder->arrive)
			->other = STV_HIDDEN;
	if (module->is_runtime && anchor)
		entry->other = anchor->other = STV_HIDDEN;
	if (map_get(&builder->hidden, module->id))
		entry->other = STV_HIDDEN;

	add_pointer(builder,
	            add_string(builder, builder->ids, str_format(CUDA_LINKED "%s", module->id)),
	            sizeof(CUDA_LINKED) - 1);
	add_pointer(builder, shares_state ? add_string(builder, builder->strings, file) : NULL, 0);
	add_pointer(builder, entry, 0);
	elf_writer_number(builder->tables, (shares_state ? MODULE_SHARES_STATE : 0) |
	                                           (module->is_runtime ? MODULE_IS_RUNTIME : 0));
	elf_writer_number(builder->tables, listed->image);
	add_pointer(builder, anchor, 0);
	add_pointer(builder, library, 0);
	elf_writer_number(builder->tables, offset);
	add_pointer(builder,
	            renamed_is_copy(module) ||
	                            (library && (object->identity || offset == NO_OFFSET))
	                    ? add_spare(builder, module)
	                    : NULL,
	            0);
	add_pointer(builder, listed->renamed, 0);
	elf_writer_number(builder->tables, listed->renamed_count);
	elf_writer_number(builder->tables, 0);
}

static void add_renamed(struct builder *builder, struct listed *listed)
{
	struct args names = renamed_for_libraries(listed->module);

	listed->renamed = names.len ? label(builder, builder->tables, ".Lrenamed") : NULL;
	listed->renamed_count = names.len;
	vec_each (name, &names)
		add_pointer(builder, add_string(builder, builder->strings, name), 0);
}

/* The fields of struct link_table that are for runtime/host_symbols.c. */
struct binding {
	struct elf_symbol *binder, *names;
	size_t count;
};

static struct binding add_host_symbols(struct builder *builder, const struct roster *roster)
{
	struct binding symbols = { 0 };
	struct args names = { 0 };

	vec_each (listed, &roster->list)
		renamed_list_old_names(listed->module, &names);
	if (!names.len)
		return symbols;
	qsort(names.items, names.len, sizeof(*names.items), compare_names);
	elf_writer_add_runtime(&builder->writer,
	                       host_symbols_object(builder->link->inputs.machine));
	symbols.binder = elf_writer_find_symbol(&builder->writer, "rdcwrap_bind_host_symbols");
	symbols.binder->binding = STB_LOCAL;
	symbols.names = label(builder, builder->tables, ".Lvariables");
	symbols.count = names.len;
	vec_each (name, &names)
		add_pointer(builder, add_string(builder, builder->strings, name), 0);
	return symbols;
}

static int by_id(const void *a, const void *b)
{
	return strcmp((*(const struct listed *const *)a)->module->id,
	              (*(const struct listed *const *)b)->module->id);
}

/* Gives the ids of the image's modules, and lists those that no earlier image had. */
static struct args list_modules(const struct new_image *image, size_t index, struct roster *roster)
{
	struct module_set all = { 0 };
	struct args ids = { 0 };

	vec_each (module, &image->modules)
		module_set_add(&all, module);
	vec_each (id, &image->extra_ids) {
		struct module module = { .id = id, .is_runtime = cuda_is_runtime_id(id) };

		module_set_add(&all, arena_copy(&module, sizeof(module)));
	}
	vec_each (module, &all.list) {
		struct listed *listed = NEW(struct listed);

		*listed = (struct listed){ .module = module, .image = index };
		if (map_add(&roster->by_id, module->id, listed))
			vec_push(&roster->list, listed);
		args_add(&ids, module->id);
	}
	return ids;
}

/*
 * The fat binaries and their wrappers, in the sections where cuobjdump looks for them, and a struct
 * linked_image for each. Gives the symbol at the first of those.
 */
static struct elf_symbol *add_images(struct builder *builder, const struct new_images *images,
                                     const struct args *ids, const struct roster *roster)
{
	struct elf_writer *writer = &builder->writer;
	struct out_section *code = elf_writer_section(writer, CUDA_IMAGE_SECTION, SHF_ALLOC, 8);
	struct out_section *wrappers =
		elf_writer_section(writer, CUDA_WRAPPER_SECTION, SHF_ALLOC | SHF_WRITE, 8);
	struct elf_symbol *first_wrapper = label(builder, wrappers, "rdcwrap_wrapper");
	struct elf_symbol **members = arena_array(images->len, sizeof(*members));

	vec_each (image, images) {
		elf_writer_number(wrappers, FATBIN_WRAPPER_MAGIC | (uint64_t)2 << 32);
		elf_writer_pointer(writer, wrappers, label(builder, code, "fatbinData"), 0);
		elf_writer_pointer(writer, wrappers, label(builder, builder->tables, ".Lfatbins"),
		                   0);
		pieces_zeros(&builder->tables->contents,
		             (ids[image_at].len + 1) * sizeof(uint64_t));
		pieces_append(&code->contents, &image.fatbin);
		pieces_pad(&code->contents, 8);

		members[image_at] = label(builder, builder->tables, ".Lmembers");
		vec_each (id, &ids[image_at])
			elf_writer_number(
				builder->tables,
				((const struct listed *)map_get(&roster->by_id, id))->index);
	}

	struct elf_symbol *first = label(builder, builder->tables, "rdcwrap_images");

	for (size_t i = 0; i < images->len; i++) {
		add_pointer(builder, first_wrapper, (int64_t)(i * sizeof(struct fatbin_wrapper)));
		add_pointer(builder, members[i], 0);
		elf_writer_number(builder->tables, ids[i].len);
		pieces_zeros(&builder->tables->contents,
		             sizeof(struct linked_image) - offsetof(struct linked_image, handle));
	}
	return first;
}

static struct elf_symbol *add_record(struct builder *builder, const struct earlier_link *facts)
{
	return add_string(builder,
	                  elf_writer_section(&builder->writer, RECORD_SECTION, SHF_ALLOC, 1),
	                  record_text(facts, &builder->unit->modules.list));
}

struct pieces registration_object(const struct link *link, const struct unit *unit,
                                  const struct earlier_link *facts, const struct new_images *images)
{
	struct args *ids = arena_array(images->len, sizeof(*ids));
	struct roster roster = { 0 };
	struct earlier_link recorded = *facts;
	struct builder builder = { .link = link,
		                   .unit = unit,
		                   .writer = elf_writer_new(link->inputs.machine, "rdcwrap-cuda"),
		                   .hidden = hidden_ids(link, unit) };
	struct elf_writer *writer = &builder.writer;

	elf_writer_add_runtime(writer, runtime_object(link->inputs.machine));
	builder.tables = elf_writer_section(writer, ".data.rdcwrap", SHF_ALLOC | SHF_WRITE, 8);
	builder.strings = elf_writer_section(writer, ".rodata.rdcwrap", SHF_ALLOC, 1);
	builder.ids = elf_writer_section(writer, CUDA_ID_SECTION, SHF_ALLOC, 1);
	builder.arrive = elf_writer_find_symbol(writer, "rdcwrap_arrive");
	builder.take = elf_writer_find_symbol(writer, "rdcwrap_take");
	builder.arrive->binding = builder.take->binding = STB_LOCAL;
	if (unit->sharing.libraries.len)
		builder.spares = elf_writer_section(writer, ".rodata.rdcwrap.spares", SHF_ALLOC, 8);

	vec_each (image, images)
		ids[image_at] = list_modules(&image, image_at, &roster);
	if (roster.list.len)
		qsort(roster.list.items, roster.list.len, sizeof(void *), by_id);
	vec_each (listed, &roster.list) {
		listed->index = listed_at;
		if (unit->sharing.libraries.len)
			add_renamed(&builder, listed);
	}

	struct elf_symbol *table = elf_writer_find_symbol(writer, "rdcwrap_link");
	struct binding host_symbols = add_host_symbols(&builder, &roster);
	struct elf_symbol *first_image = add_images(&builder, images, ids, &roster);
	struct elf_symbol *first_library = add_libraries(&builder, &roster, &recorded);
	struct elf_symbol *first_module = label(&builder, builder.tables, "rdcwrap_modules");

	vec_each (listed, &roster.list)
		add_module(&builder, listed);

	*table = (struct elf_symbol){ .name = table->name,
		                      .section = builder.tables->index,
		                      .binding = STB_LOCAL,
		                      .type = STT_OBJECT,
		                      .value = builder.tables->contents.size,
		                      .size = sizeof(struct link_table) };
	add_pointer(&builder, first_image, 0);
	elf_writer_number(builder.tables, images->len);
	add_pointer(&builder, first_module, 0);
	elf_writer_number(builder.tables, roster.list.len);
	add_pointer(&builder, first_library, 0);
	elf_writer_number(builder.tables, unit->sharing.libraries.len);
	add_pointer(&builder, host_symbols.binder, 0);
	add_pointer(&builder, host_symbols.names, 0);
	elf_writer_number(builder.tables, host_symbols.count);
	add_pointer(&builder, add_record(&builder, &recorded), 0);
	return elf_writer_finish(writer);
}

void registration_export(const struct device_side *side, struct additions *out)
{
	vec_each (device, &side->links) {
		const struct unit *unit = device->unit;

		vec_each (library, &unit->sharing.libraries) {
			if (library->identity)
				args_add_new(&out->exports, identity_taker(library->identity));

			/* A program's own entries also serve a build of the library with none. */
			vec_each (copy, &library->modules)
				if ((!library->identity || !side->link->inputs.shared) &&
				    copy->interposable && !copy->is_runtime &&
				    map_get(&unit->modules.by_id, copy->id))
					args_add(&out->exports,
					         str_format(CUDA_ENTRY "%s", copy->id));
		}
	}
}

/*
 * For a -dlink step, it defines each entry weakly, so that a linker on its own loads it and stops
 * at PLACEHOLDER_SYMBOL. For a library, it only pulls the members in, and leaves the entries to
 * the program.
 */
struct pieces registration_placeholder(const struct link *link, const struct unit *unit,
                                       const struct args *options)
{
	struct builder builder = {
		.unit = unit, .writer = elf_writer_new(link->inputs.machine, "rdcwrap-placeholder")
	};
	struct elf_writer *writer = &builder.writer;
	struct out_section *text =
		elf_writer_section(writer, ".text", SHF_ALLOC | SHF_EXECINSTR, 8);
	struct map hidden = hidden_ids(link, unit);
	bool is_step = link->policy.goal == GOAL_DEVICE_LINK;

	builder.tables = elf_writer_section(writer, is_step ? ".init_array" : ".data",
	                                    SHF_ALLOC | SHF_WRITE, 8);
	vec_each (module, &unit->modules.list) {
		if (is_step) {
			struct elf_symbol *entry = elf_writer_symbol(
				writer, str_format(CUDA_ENTRY "%s", module->id), STB_WEAK, text);

			entry->type = STT_FUNC;
			entry->other = map_get(&hidden, module->id) ? STV_HIDDEN : STV_DEFAULT;
		} else if (!object_is_shared(module->object)) {
			add_pointer(&builder,
			            elf_writer_symbol(writer, module->anchor, STB_GLOBAL, NULL), 0);
		}
	}
	pieces_zeros(&text->contents, 8);
	if (is_step && unit->modules.list.len) {
		struct elf_symbol *trap =
			elf_writer_symbol(writer, PLACEHOLDER_SYMBOL, STB_GLOBAL, NULL);

		trap->other = STV_HIDDEN; /* so that a shared link stops too */
		builder.tables->header.sh_type = SHT_INIT_ARRAY;
		add_pointer(&builder, trap, 0);
		add_record(&builder, &(struct earlier_link){ .maker = MAKER_PLACEHOLDER,
		                                             .archs = unit->archs,
		                                             .options = *options });
	}
	return elf_writer_finish(writer);
}
