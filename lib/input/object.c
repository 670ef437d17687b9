#include "input/object.h"

#include "base/diag.h"
#include "base/hash.h"
#include "binary/bitcode.h"
#include "input/backend.h"
#include "input/vendor.h"

#define GCC_LTO_SYMBOLS ".gnu.lto_.symtab"

const char *file_kind_name(const struct file *file)
{
	static const char *const names[] = { "other", "object", "archive", "shared library",
		                             "linker script" };
	const struct elf *elf = file->kind == FILE_SHARED ? &file->objects.items[0]->elf : NULL;

	if (elf &&
	    (elf->header.e_type == ET_EXEC || elf_dynamic_value(elf, DT_DEBUG, &(uint64_t){ 0 })))
		return "program";
	return file->archive.thin ? "thin archive" : names[file->kind];
}

bool file_is_runtime(const struct file *file)
{
	return file->vendor && file->vendor->is_runtime;
}

void object_set_host_bytes(struct object *object, struct span bytes)
{
	object->host_bytes = bytes;
	object->symbols = NULL;
	object->format = OBJECT_OTHER;
	if (bitcode_is(bytes)) {
		object->format = OBJECT_BITCODE;
	} else if (elf_is_readable(bytes) && elf_machine(bytes) != EM_CUDA) {
		object->fault = elf_parse(bytes, &object->elf);
		object->format = object->fault ? OBJECT_OTHER : OBJECT_ELF;
	}
}

bool object_check(const struct object *object)
{
	return !object->fault || fail("%s: %s; rebuild it", object->name, object->fault);
}

bool object_has_device_code(const struct object *object)
{
	return object->modules.len || object->images.len || object->links.len;
}

bool object_is_shared(const struct object *object)
{
	return object->file->kind == FILE_SHARED;
}

bool object_is_gcc_lto(const struct object *object)
{
	return object->format == OBJECT_ELF && elf_mentions(&object->elf, GCC_LTO_SYMBOLS);
}

/* Each is a name, a group's name, then kind, visibility, size and slot in 14 bytes. */
static void read_gcc_lto_symbols(struct span table, struct host_symbols *out)
{
	enum {
		DEFINED,
		WEAK_DEFINED,
		UNDEFINED,
		WEAK_UNDEFINED,
		COMMON
	};

	for (uint64_t at = 0; at < table.size; at += 14) {
		const char *name = span_string(table, at);
		const char *group = name ? span_string(table, at += strlen(name) + 1) : NULL;
		uint8_t kind;

		if (!group || !span_read(table, at += strlen(group) + 1, &kind, 1)) {
			out->opaque = true;
			return;
		}

		struct host_symbol symbol = {
			.name = name,
			.defined = kind != UNDEFINED && kind != WEAK_UNDEFINED,
			.weak = kind == WEAK_DEFINED || kind == WEAK_UNDEFINED || *group,
			.common = kind == COMMON,
		};

		vec_push(&out->list, symbol);
	}
}

static void read_elf_symbols(const struct object *object, struct host_symbols *out)
{
	struct elf_symbols table = elf_link_symbols(&object->elf);

	for (size_t i = table.first_global; i < table.count; i++) {
		struct elf_symbol from = elf_symbol(&table, i);
		struct host_symbol symbol = {
			.name = from.name,
			.defined = from.section != SHN_UNDEF,
			.weak = from.binding != STB_GLOBAL,
			.common = from.section == ELF_COMMON,
			.bound_locally = ELF64_ST_VISIBILITY(from.other) != STV_DEFAULT,
			.is_function = from.type == STT_FUNC,
		};

		if (from.binding != STB_LOCAL)
			vec_push(&out->list, symbol);
	}
	for (size_t i = object_is_gcc_lto(object); i && i < object->elf.section_count; i++) {
		struct elf_section section = elf_section(&object->elf, i);

		if (str_after(section.name, GCC_LTO_SYMBOLS))
			read_gcc_lto_symbols(section.data, out);
	}
}

const struct host_symbols *object_symbols(const struct object *object)
{
	if (object->symbols)
		return object->symbols;

	struct host_symbols *symbols = NEW(struct host_symbols);
	struct bitcode bitcode = { 0 };

	if (object->format == OBJECT_ELF)
		read_elf_symbols(object, symbols);
	if (object->format == OBJECT_BITCODE)
		symbols->opaque = bitcode_parse(object->host_bytes, &bitcode) != NULL;
	vec_each (from, &bitcode.symbols)
		vec_push(&symbols->list, (struct host_symbol){ .name = from.name,
		                                               .defined = !from.undefined,
		                                               .weak = from.weak,
		                                               .common = from.common });
	return ((struct object *)object)->symbols = symbols;
}

bool object_has_symbol(const struct object *object, const char *prefix, bool defined)
{
	vec_each (symbol, &object_symbols(object)->list)
		if (symbol.defined == defined && str_after(symbol.name, prefix))
			return true;
	return false;
}

bool object_is_symbolic(const struct object *object)
{
	uint64_t flags = 0;

	elf_dynamic_value(&object->elf, DT_FLAGS, &flags);
	return (flags & DF_SYMBOLIC) || elf_dynamic_value(&object->elf, DT_SYMBOLIC, &flags);
}

struct map object_preemptible(const struct object *object, const char *prefix)
{
	const struct elf *elf = &object->elf;
	struct elf_symbols table = elf_link_symbols(elf);
	struct map names = { 0 };
	bool is_symbolic = object_is_symbolic(object);
	Elf64_Rela rela;

	for (size_t i = 1; i < elf->section_count; i++) {
		struct elf_section section = elf_section(elf, i);

		for (size_t j = 0;
		     (section.header.sh_flags & SHF_ALLOC) && elf_relocation(&section, j, &rela);
		     j++) {
			struct elf_symbol symbol = elf_symbol(&table, ELF64_R_SYM(rela.r_info));

			if (*symbol.name && str_after(symbol.name, prefix) &&
			    ELF64_ST_VISIBILITY(symbol.other) == STV_DEFAULT &&
			    (!is_symbolic || symbol.binding == STB_GNU_UNIQUE))
				map_add(&names, symbol.name, object);
		}
	}
	return names;
}

const struct code *codes_pick(const struct codes *codes, const struct backend *backend,
                              const char *arch)
{
	const struct code *best = NULL;
	unsigned best_fit = 0;

	vec_each (code, codes) {
		unsigned fit = backend->fit(code, arch);

		if (fit > best_fit) {
			best_fit = fit;
			best = code;
		}
	}
	return best;
}

const struct code *module_pick(const struct module *module, const char *arch)
{
	return codes_pick(&module->codes, module->backend, arch);
}

const struct device_symbols *module_symbols(const struct module *module, const struct code *code,
                                            const char **fault)
{
	if (code->symbols)
		return code->symbols;

	struct device_symbols *symbols = NEW(struct device_symbols);
	const struct backend *backend = module->backend;
	const char *why =
		backend->read_symbols ? backend->read_symbols(module, code, symbols) : NULL;

	if (fault)
		*fault = why;
	return ((struct code *)code)->symbols = why ? NULL : symbols;
}

const struct device_symbols *module_readable_symbols(const struct module *module)
{
	vec_each (code, &module->codes)
		if (code->kind != CODE_LTO)
			return module_symbols(module, code, NULL);

	const struct device_symbols *symbols =
		module->codes.len ? module_symbols(module, module->codes.items[0], NULL) : NULL;

	return symbols && !symbols->opaque ? symbols : NULL;
}

const char *module_hash(const struct module *module)
{
	if (!module->hash)
		((struct module *)module)->hash = module->backend->hash
		                                          ? module->backend->hash(module)
		                                          : hash_of(module->bytes);
	return module->hash;
}

struct code_digest module_code_digest(const struct module *module, const struct code *code)
{
	if (!code->digest) {
		struct code_digest digest = module->backend->code_digest(module, code);

		((struct code *)code)->digest = arena_copy(&digest, sizeof(digest));
	}
	return *code->digest;
}

/* A sum, since the order of the archs means nothing. */
struct code_digest module_digest(const struct module *module)
{
	struct code_digest all = { 0 };

	vec_each (code, &module->codes) {
		struct code_digest one = module_code_digest(module, code);

		all.value += one.value;
		all.defines_symbols |= one.defines_symbols;
		all.has_private_names |= one.has_private_names;
	}
	return all;
}

void earlier_link_add_image(struct earlier_link *earlier, struct image image)
{
	vec_push(&earlier->images, image);
	vec_each (code, &image.codes)
		vec_push(&earlier->codes, code);
}

struct args codes_archs(const struct codes *codes)
{
	struct args archs = { 0 };

	vec_each (code, codes)
		args_add_new(&archs, code->arch);
	args_sort(&archs);
	return archs;
}

struct objects modules_own_objects(const struct modules *modules)
{
	struct objects objects = { 0 };
	struct slots seen = { 0 };

	vec_each (module, modules) {
		if (object_is_shared(module->object) || slots_get(&seen, module->object->index))
			continue;
		slots_set(&seen, module->object->index, module);
		vec_push(&objects, module->object);
	}
	return objects;
}

bool module_set_add(struct module_set *set, const struct module *module)
{
	if (!map_add(&set->by_id, module->id, module))
		return false;
	vec_push(&set->list, module);
	return true;
}

bool module_set_has(const struct module_set *set, const struct module *module)
{
	return map_get(&set->by_id, module->id) == module;
}
