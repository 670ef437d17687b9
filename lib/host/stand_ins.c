#include "host/stand_ins.h"

/* Nothing but IR cannot be edited, and a vendor's archive is too large to copy for this. */
static bool can_edit(const struct object *object)
{
	return object->format == OBJECT_ELF && !object->file->vendor &&
	       (!object_is_gcc_lto(object) || elf_spare_ir(&object->elf));
}

static bool imports_any(const struct object *object, const struct map *functions)
{
	vec_each (symbol, &object_symbols(object)->list)
		if (!symbol.defined && map_get(functions, symbol.name))
			return true;
	return false;
}

static bool redirect(const struct object *object, const struct map *stand_ins, struct edits *edits)
{
	struct elf_writer writer;

	if (!edits_begin(edits, object, &writer))
		return false;
	for (size_t i = writer.old_symbols.first_global; i < writer.old_symbols.count; i++) {
		struct elf_symbol old = elf_symbol(&writer.old_symbols, i);

		if (old.section == SHN_UNDEF && map_get(stand_ins, old.name))
			elf_writer_redirect(&writer, i, map_get(stand_ins, old.name));
	}
	return edits_finish(edits, object, &writer);
}

bool stand_ins_apply(const struct device_side *side, const struct additions *additions,
                     struct edits *edits)
{
	const struct map *stand_ins = &additions->stand_ins;

	if (!stand_ins->entries)
		return true;
	vec_each (object, &side->link->inputs.objects)
		if (device_side_may_load(side, object) && !edits_removed(edits, object) &&
		    can_edit(object) && imports_any(object, stand_ins) &&
		    !redirect(object, stand_ins, edits))
			return false;
	return true;
}
