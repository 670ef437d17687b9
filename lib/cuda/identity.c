#include "cuda/identity.h"

#include "base/diag.h"
#include "base/hash.h"
#include "binary/runtime_objects.h"
#include "cuda/arch.h"
#include "cuda/cuda.h"
#include "cuda/inline_users.h"
#include "cuda/ir.h"
#include "cuda/symbols.h"
#include "cuda/two_runtimes.h"
#include "cuda/wrappers.h"
#include "job/threads.h"
#include "runtime/library.h"
#include "select/twins.h"

#include <inttypes.h>
#include <stdlib.h>

EMBED_RUNTIMES(names_object, "names")

#define WORTH_THREADS ((uint64_t)1 << 18) /* bytes of fat binaries */

const char *identity_taker(uint64_t identity)
{
	return str_format(LIBRARY_TAKER "%016" PRIx64, identity);
}

void identity_read(struct object *library)
{
	struct elf_section section = { 0 };
	struct library_table table;
	struct library_module entry;
	struct map ranks = { 0 };

	elf_find(&library->elf, LIBRARY_SECTION, &section);
	if (!span_read(section.data, 0, &table, sizeof(table)) || table.format != LIBRARY_FORMAT)
		return;
	for (uint64_t i = 0; i < table.module_count; i++) {
		if (!span_read(section.data, sizeof(table) + i * sizeof(entry), &entry,
		               sizeof(entry)) ||
		    !span_string(section.data, entry.id) ||
		    (entry.rank >= table.module_count && entry.rank != LIBRARY_NO_RANK))
			return;
		map_add(&ranks, span_string(section.data, entry.id),
		        arena_copy(&entry.rank, sizeof(entry.rank)));
	}
	library->identity = table.identity;
	vec_each (module, &library->modules) {
		const uint64_t *rank = map_get(&ranks, module->id);

		module->rank = rank ? *rank : LIBRARY_NO_RANK;
	}
}

struct member {
	const struct module *module;
	struct code_digest digest;
	uint64_t rank;
};

struct member_list {
	struct member *items;
	size_t len, cap;
};

static void digest_member(size_t index, void *data)
{
	struct member *member = (struct member *)data + index;

	member->digest = module_digest(member->module);
}

/* runtime/names.c does not respell what these register. */
static bool has_other_names(const struct object *object)
{
	return object_has_symbol(object, "__cudaRegisterTexture", false) ||
	       object_has_symbol(object, "__cudaRegisterSurface", false) ||
	       object_has_symbol(object, "__cudaRegisterHostVar", false);
}

static int by_id(const void *a, const void *b)
{
	return strcmp(((const struct member *)a)->module->id,
	              ((const struct member *)b)->module->id);
}

/* Modules of one digest have nothing but private symbols, so either can stand for the other. */
static int by_digest(const void *a, const void *b)
{
	uint64_t x = ((const struct member *)a)->digest.value,
		 y = ((const struct member *)b)->digest.value;

	return x == y ? by_id(a, b) : x < y ? -1 : 1;
}

static struct member_list own_modules(const struct backend *self, const struct device_side *side)
{
	struct member_list members = { 0 };
	uint64_t size = 0;

	vec_each (module, &side->selection->modules.list) {
		if (module->backend != self || module->is_runtime ||
		    object_is_shared(module->object) ||
		    map_get(&side->selection->device_only, module->id))
			continue;
		vec_push(&members, (struct member){ .module = module });
		size += module->bytes.size;
		vec_each (code, &module->codes)
			if (code->kind == CODE_LTO && cuda_ir_stands_alone(module, code))
				ir_as_ptx(module,
				          code); /* which the threads must not be first to do */
	}
	if (size > WORTH_THREADS)
		threads_run(members.len, digest_member, members.items);
	for (size_t i = 0; i < members.len; i++) {
		struct member *member = &members.items[i];

		digest_member(i, members.items);
		if (member->digest.has_private_names && has_other_names(member->module->object))
			member->digest.value =
				hash_mix(member->digest.value, span_of_str(member->module->id));
	}
	return members;
}

/* Ranks the members, leaves them sorted by id, and gives the identity, which is never 0. */
static uint64_t rank(struct member_list *members)
{
	uint64_t identity = 0, next = 0;

	qsort(members->items, members->len, sizeof(struct member), by_digest);
	for (struct member *member = members->items; member < members->items + members->len;
	     member++) {
		member->rank = member->digest.defines_symbols ? next++ : LIBRARY_NO_RANK;
		if (member->digest.defines_symbols)
			identity = hash_mix(identity,
			                    span_of(&member->digest.value, sizeof(uint64_t)));
	}
	qsort(members->items, members->len, sizeof(struct member), by_id);
	return identity | 1;
}

/* The toolkit's stub, and that of an older rdcwrap, would not hand a module to the taker. */
static bool all_have_homes(const struct device_side *side, const struct member_list *members)
{
	struct map homes = { 0 };

	vec_each (device, &side->links)
		if (!device->object && !device->unit->deferred) /* a dry run has not written it */
			vec_each (module, &device->unit->modules.list)
				map_add(&homes, module->id, module);
	vec_each (object, &side->objects)
		if (slots_get(&side->live, object->index))
			vec_each (symbol, &object_symbols(object)->list)
				if (symbol.defined && str_after(symbol.name, IDENTITY_HOME))
					map_add(&homes, str_after(symbol.name, IDENTITY_HOME),
					        object);
	vec_each (member, members)
		if (!map_get(&homes, member.module->id))
			return false;
	return true;
}

static void add_codes(const struct module *module, struct buf *out)
{
	vec_each (code, &module->codes) {
		struct code_digest digest = module_code_digest(module, code);
		struct library_code entry = { .target = twins_target(module, code),
			                      .digest = digest.value + digest.spelling };

		buf_add(out, &entry, sizeof(entry));
	}
}

static void write_table(struct elf_writer *writer, const struct member_list *members,
                        uint64_t identity)
{
	struct out_section *table =
		elf_writer_section(writer, LIBRARY_SECTION, SHF_ALLOC | SHF_WRITE, 8);
	struct elf_symbol *start = elf_writer_find_symbol(writer, IDENTITY_TABLE);
	uint64_t fixed =
		sizeof(struct library_table) + members->len * sizeof(struct library_module);
	struct buf tail = { 0 };

	if (!start)
		start = elf_writer_symbol(writer, IDENTITY_TABLE, STB_GLOBAL, NULL);
	start->section = table->index;
	start->type = STT_OBJECT;
	start->other = STV_HIDDEN;

	elf_writer_number(table, LIBRARY_FORMAT);
	elf_writer_number(table, identity);
	elf_writer_pointer(writer, table,
	                   elf_writer_symbol(writer, identity_taker(identity), STB_WEAK, NULL), 0);
	pieces_zeros(&table->contents, sizeof(struct takers_names));
	elf_writer_number(table, members->len);
	vec_each (member, members) {
		struct elf_symbol *home =
			elf_writer_symbol(writer, str_format(IDENTITY_HOME "%s", member.module->id),
		                          STB_GLOBAL, NULL);

		home->other = STV_HIDDEN;
		elf_writer_number(table, fixed + tail.len);
		buf_add(&tail, member.module->id, strlen(member.module->id) + 1);
		buf_pad(&tail, sizeof(uint64_t));
		elf_writer_number(table, fixed + tail.len);
		add_codes(member.module, &tail);
		elf_writer_number(table, member.module->codes.len);
		elf_writer_number(table, member.rank);
		elf_writer_pointer(writer, table, home, 0);
	}
	pieces_add(&table->contents, buf_span(&tail));
	start->size = table->contents.size;
}

/* cuda/apart.h may rename what it registers of those. Host code has the same for every arch. */
static bool may_register_templates(const struct module *module)
{
	const struct device_symbols *symbols = module_readable_symbols(module);

	if (!symbols)
		return module->codes.len;

	struct args names = cuda_registered_names(symbols);

	return cuda_weak_among(symbols, &names).len;
}

bool identity_add(const struct backend *self, const struct device_side *side, struct additions *out)
{
	if (!side->link->inputs.shared)
		return true;

	struct member_list members = own_modules(self, side);
	bool respells = false;

	if (!members.len)
		return true;
	if (!all_have_homes(side, &members)) {
		explain("%s gets no identity, as rdcwrap has not device-linked all of its modules",
		        side->link->output);
		vec_each (member, &members)
			out->stamp = hash_mix(hash_mix(out->stamp, member.module->bytes),
			                      span_of_str(member.module->id));
		return true;
	}

	struct elf_writer writer = elf_writer_new(side->link->inputs.machine, "rdcwrap-identity");

	vec_each (member, &members)
		respells = respells || member.digest.has_private_names ||
		           may_register_templates(member.module);
	if (respells)
		wrappers_write(side->link, &writer, names_object(side->link->inputs.machine), out);
	out->stamp = rank(&members);
	write_table(&writer, &members, out->stamp);
	two_runtimes_mark(side, &writer);
	inline_users_record(&side->selection->modules.list, &writer);
	return additions_write_object(out, "identity.o", elf_writer_finish(&writer));
}
