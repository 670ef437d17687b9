#include "cuda/module.h"

#include "base/hash.h"

#include <stdlib.h>

bool cuda_is_runtime_id(const char *id)
{
	return strstr(id, "_cuda_device_runtime_");
}

bool cuda_is_clang_id(const char *id)
{
	return str_after(id, "__nv_");
}

bool cuda_is_source_id(const char *id)
{
	return cuda_is_clang_id(id) ||
	       (*id && strspn(id + 1, "0123456789abcdef") == 8 && id[9] == '_');
}

/* "_22e88278_8_scale_cu_c8c8693c" has a hash, a length, and the name with its dot replaced. */
const char *cuda_source_in_id(const char *id)
{
	char *rest;

	if (!cuda_is_source_id(id) || cuda_is_clang_id(id))
		return NULL;

	size_t size = strtoul(id + strlen("_22e88278_"), &rest, 10);

	if (*rest++ != '_' || !size || size > strlen(rest))
		return NULL;

	char *name = str_copy(rest, size), *dot = strrchr(name, '_');

	if (dot)
		*dot = '.';
	return name;
}

struct codes cuda_codes_of(const struct fatbin *fatbin)
{
	struct codes codes = { 0 };

	for (size_t i = 0; i < fatbin->entries.len; i++) {
		const struct fatbin_entry *entry = &fatbin->entries.items[i];
		const struct fatbin_entry_header *header = &entry->header;

		if (header->kind != FATBIN_CUBIN && header->kind != FATBIN_PTX &&
		    header->kind != FATBIN_LTO)
			continue;

		struct code *code = NEW(struct code);

		*code = (struct code){
			.arch = fatbin_entry_arch(entry),
			.kind = header->kind == FATBIN_CUBIN ? CODE_MACHINE
			        : header->kind == FATBIN_PTX ? CODE_PTX
			                                     : CODE_LTO,
			.bytes = entry->bytes,
			.unpacked_size =
				header->packed_size ? header->unpacked_size : header->payload_size,
			.debug = header->flags & FATBIN_DEBUG,
			.detail = entry,
		};
		vec_push(&codes, code);
	}
	return codes;
}

void cuda_set_entries(struct module *module, const struct pieces *entries)
{
	struct pieces whole = fatbin_build(entries);
	struct fatbin fatbin;

	module->bytes = pieces_flatten(&whole);
	fatbin_parse(module->bytes, &fatbin);
	module->codes = cuda_codes_of(&fatbin);
	module->hash = NULL;
}

struct host_info cuda_host_info(const struct module *module)
{
	const struct elf *elf = &module->object->elf;
	struct host_info info = { 0 };

	/* A library's lists cover all of its modules, and nvlink is told to ignore them. */
	if (object_is_shared(module->object))
		return info;
	for (size_t i = 0; (i = elf_next_unusual(elf, i)) && info.count < COUNT(info.sections);) {
		struct elf_section section = elf_section(elf, i);

		if (str_after(section.name, ".nvHR") && str_among(section.name, CUDA_HOST_INFO))
			info.sections[info.count++] = section;
	}
	return info;
}

const char *cuda_hash(const struct module *module)
{
	/* After `ld -r`, many modules in a row have the same long lists. */
	static const unsigned char *last_object;
	static struct hash lists;
	struct host_info info = cuda_host_info(module);
	struct hash hash = { 0 };

	if (module == module->object->modules.items[0] ||
	    last_object != module->object->bytes.data) {
		last_object = module->object->bytes.data;
		lists = (struct hash){ 0 };
		for (size_t i = 0; i < info.count; i++)
			hash_bytes(&lists, info.sections[i].data);
	}
	hash_bytes(&hash, module->bytes);
	buf_add(&hash.digests, lists.digests.data, lists.digests.len);
	return hash_finish(&hash);
}
