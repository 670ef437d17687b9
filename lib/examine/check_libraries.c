#include "examine/check_libraries.h"

#include "pack/seal_variables.h"

static bool has_modules(const struct objects *loaded)
{
	vec_each (object, loaded)
		if (object->modules.len)
			return true;
	return false;
}

/* A library that another file of the package loads is judged with that file, not as a plug-in. */
static struct loaded_sets plug_ins_of(struct package *package)
{
	struct loaded_sets plug_ins = { 0 };
	struct slots is_needed = { 0 };

	vec_each (shipped, &package->files)
		if (shipped->linked)
			vec_each (object, package_loaded_with(package, shipped))
				if (object != shipped->linked)
					slots_set(&is_needed, object->index, object);
	vec_each (shipped, &package->files) {
		if (!shipped->linked || slots_get(&is_needed, shipped->linked->index) ||
		    str_equal(file_kind_name(shipped->file), "program") ||
		    !has_modules(package_loaded_with(package, shipped)))
			continue;
		vec_push(&plug_ins, package_loaded_with(package, shipped));
	}
	return plug_ins;
}

/* A fault of a library is found again through each of its users, and reported once. */
void check_libraries(struct package *package, struct findings *out)
{
	struct loaded_sets plug_ins = plug_ins_of(package);
	struct load_faults faults = { 0 };
	struct map seen = { 0 };

	each_backend (backend, package->loader.backends) {
		if (!backend->examining || !backend->examining->check_loaded)
			continue;
		vec_each (shipped, &package->files)
			if (shipped->linked)
				backend->examining->check_loaded(
					package_loaded_with(package, shipped), &faults);
		backend->examining->check_plug_ins(&plug_ins, &faults);
	}
	vec_each (shipped, &package->files) {
		const char *clash =
			shipped->linked ? seal_clash_among(package_loaded_with(package, shipped))
					: NULL;

		if (clash)
			vec_push(&faults.list, (struct load_fault){ .file = shipped->linked,
			                                            .message = clash,
			                                            .is_certain = true });
	}
	vec_each (fault, &faults.list)
		if (map_add(&seen, str_format("%s: %s", fault.file->name, fault.message), out))
			findings_add(out, fault.is_certain ? SEVERITY_ERROR : SEVERITY_WARNING,
			             fault.file->name, "%s", fault.message);
}
