/*
 * A new name differs from the old one in its first two bytes alone. As it is no longer, it can be
 * written over the old one wherever a cubin or PTX has that: in symbols, in the names of sections,
 * and in debug information. No offset changes.
 */
#include "cuda/renamed.h"

#include "cuda/module.h"
#include "cuda/symbols.h"

#include <ctype.h>
#include <stdlib.h>

static bool is_in_name(unsigned char c)
{
	return isalnum(c) || c == '_';
}

/* Returns whether it changed anything. A name can be part of a longer one, as in .text.NAME. */
static bool retag(const struct renaming *renaming, unsigned char *code, size_t size)
{
	struct span text = span_of(code, size);
	struct buf name = { 0 };
	bool changed = false;

	for (size_t at = 0; (at = span_skip_past(text, at, MANGLED)) < size;) {
		size_t start = at - strlen(MANGLED);

		while (at < size && is_in_name(code[at]))
			at++;
		name.len = 0;
		buf_add(&name, code + start, at - start);

		const char *tag = map_get(&renaming->tags, buf_text(&name));

		if (!tag || (start && is_in_name(code[start - 1])))
			continue;
		memcpy(code + start, tag, RENAMED_TAG_SIZE);
		changed = true;
	}
	return changed;
}

/* Appends the entry, and returns whether it changed. The output may get it, so it stays packed. */
static bool add_entry(const struct renaming *renaming, const struct fatbin_entry *entry,
                      struct pieces *entries)
{
	uint64_t flags = entry->header.flags;
	enum codec codec = flags & FATBIN_ZSTD  ? CODEC_ZSTD
	                   : flags & FATBIN_LZ4 ? CODEC_LZ4
	                                        : CODEC_NONE;
	struct span code = { 0 };
	unsigned char *copy = fatbin_entry_code(entry, scratch_of_thread(), &code)
	                              ? NULL
	                              : arena_copy(code.data, code.size);

	if (!copy || !retag(renaming, copy, code.size)) {
		pieces_add(entries, entry->bytes);
		return false;
	}

	struct span packed = code = span_of(copy, code.size);

	if (codec) {
		packed = compress_code(codec, EFFORT_LINK, code, scratch_of_thread());
		packed.data = arena_copy(packed.data, packed.size);
	}
	fatbin_add_repacked(entries, entry, codec, packed, code.size);
	return true;
}

/* If the module cannot be read, it may have any of the names. */
static struct args *list_registered(const struct renaming *renaming, const struct module *module)
{
	const struct device_symbols *symbols = module_readable_symbols(module);
	struct args names = symbols ? cuda_registered_names(symbols) : renaming->list;
	struct args *renamed = NEW(struct args);

	vec_each (name, &names) {
		const char *tag = map_get(&renaming->tags, name);

		if (tag)
			args_add(renamed, str_format("%.*s%s", RENAMED_TAG_SIZE, tag,
			                             name + RENAMED_TAG_SIZE));
	}
	return renamed;
}

void renaming_add(struct renaming *renaming, const char *name, const char *tag)
{
	if (map_add(&renaming->tags, name, tag))
		args_add(&renaming->list, name);
}

const struct module *renamed_module(const struct renaming *renaming, const struct module *module)
{
	struct args *registered = list_registered(renaming, module);
	struct pieces entries = { 0 };
	bool changed = registered->len;

	vec_each (code, &module->codes)
		if (code->kind != CODE_LTO)
			changed |= add_entry(renaming, code->detail, &entries);
	if (!changed)
		return module;

	struct module *copy = arena_copy(module, sizeof(*module));

	cuda_set_entries(copy, &entries);
	copy->detail = registered;
	return copy;
}

bool renamed_is_copy(const struct module *module)
{
	return module->detail;
}

bool renamed_is_registered(const struct module *module)
{
	return renamed_is_copy(module) && ((const struct args *)module->detail)->len;
}

void renamed_list_old_names(const struct module *module, struct args *out)
{
	const struct args *registered = module->detail;

	if (registered)
		vec_each (name, registered)
			args_add(out, str_format(MANGLED "%s", name + RENAMED_TAG_SIZE));
}

struct args renamed_for_libraries(const struct module *module)
{
	const struct device_symbols *symbols =
		cuda_is_clang_id(module->id) ? module_readable_symbols(module) : NULL;
	struct args own = symbols ? cuda_registered_names(symbols) : (struct args){ 0 },
		    names = { 0 };

	if (module->detail)
		args_append(&names, module->detail);
	vec_each (name, &own)
		if (str_after(name, MANGLED) && clang_name_stem(name, strlen(name)) < strlen(name))
			args_add(&names, name);
	if (names.len)
		qsort(names.items, names.len, sizeof(*names.items), renamed_compare);
	return names;
}
