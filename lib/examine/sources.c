/*
 * An object is its own source, and a module's id has a file name in it. A whole-program image in a
 * linked file has no name at all. But the wrapper that points to it is a local symbol, and linkers
 * keep each object's local symbols together, after one that names the file:
 *
 *	FILE    tmpxft_00001a2b_00000000-6_solver.cudafe1.cpp
 *	OBJECT  _ZL15__fatDeviceText  ->  wrapper  ->  image
 *
 * Where those are stripped, the image goes by its largest kernel.
 */
#include "examine/sources.h"

#include "base/path.h"
#include "binary/pointer.h"
#include "pack/model.h"
#include "runtime/registration.h"

/* nvcc gives the host compiler a file of its own, with the source's name in the middle. */
static const char *source_of_file_symbol(const char *symbol)
{
	const char *name = path_base(symbol);

	if (!strstr(name, ".cudafe1."))
		return name;
	if (str_after(name, "tmpxft_") && strchr(name, '-') && strchr(strchr(name, '-'), '_'))
		name = strchr(strchr(name, '-'), '_') + 1;
	return str_format("%.*s.cu", (int)strcspn(name, "."), name);
}

static void name_images(const struct elf *elf, const struct fat_format *format, struct map *names)
{
	struct elf_symbols table = elf_symbols(elf, SHT_SYMTAB);
	struct elf_section wrappers;
	const char *file = "";

	if (!table.count || !elf_find(elf, format->wrapper_section, &wrappers))
		return;

	const uint64_t *addresses = elf_addresses_in(elf, &wrappers);

	for (size_t i = 1; i < smaller(table.first_global, table.count); i++) {
		struct elf_symbol symbol = elf_symbol(&table, i);
		uint64_t slot = (symbol.value - wrappers.header.sh_addr +
		                 offsetof(struct fatbin_wrapper, fatbin)) /
		                sizeof(*addresses);

		if (symbol.type == STT_FILE)
			file = symbol.name;
		else if (*file && symbol.type == STT_OBJECT && symbol.section == wrappers.index &&
		         slot < wrappers.data.size / sizeof(*addresses))
			map_add(names, fat_binary_key(elf_at_address(elf, addresses[slot])),
			        source_of_file_symbol(file));
	}
}

static const char *name_by_kernel(const struct fat_binary *fat)
{
	struct kernel largest = { 0 };

	vec_each (code, &fat->codes)
		vec_each (kernel, &code.kernels)
			if (!largest.name || kernel.bytes > largest.bytes)
				largest = kernel;
	return largest.name ? kernel_plain_symbol(largest.name) : "(unknown)";
}

static const char *name_of(const struct fat_binary *fat, const struct map *by_address)
{
	const char *name = NULL;

	if (fat->object->member)
		return fat->object->member;
	if (fat->role == FAT_LINKED)
		return "(device link)";
	if (fat->module && fat->module->backend->source_in_id)
		name = fat->module->backend->source_in_id(fat->module->id);
	if (!name && !object_is_shared(fat->object))
		name = path_base(fat->object->name);
	if (!name && fat->image.bytes.data)
		name = map_get(by_address, fat_binary_key(fat->image.bytes));
	return name ? name : name_by_kernel(fat);
}

struct args sources_name(const struct inventory *inventory)
{
	struct map by_address = { 0 }, seen = { 0 };
	struct args names = { 0 };

	vec_each (fat, inventory) {
		const struct backend *backend = fat.image.backend;

		if (object_is_shared(fat.object) && backend->fat_format &&
		    map_add(&seen, backend->name, backend))
			name_images(&fat.object->elf, backend->fat_format, &by_address);
		args_add(&names, name_of(&fat, &by_address));
	}
	return names;
}
