/* `rdcwrap inspect`: the device code in a file. */
#include "commands.h"

#include "base/diag.h"
#include "base/json.h"
#include "link/backend.h"

#include <stdio.h>

static const char *const kind_names[] = { "machine", "ptx", "lto" };
static const char *const maker_names[] = { "nvcc", "rdcwrap", "placeholder" };

struct totals {
	struct args archs;
	struct map bytes; /* arch -> uint64_t */
};

static void count(struct totals *totals, const struct codes *codes)
{
	vec_each (code, codes) {
		if (map_add(&totals->bytes, code->arch, NEW(uint64_t)))
			args_add(&totals->archs, code->arch);
		*(uint64_t *)map_get(&totals->bytes, code->arch) += code->bytes.size;
	}
}

static struct totals totals_of(const struct file *file)
{
	struct totals totals = { 0 };

	vec_each (object, &file->objects) {
		vec_each (module, &object->modules)
			count(&totals, &module->codes);
		vec_each (image, &object->images)
			count(&totals, &image.codes);
		vec_each (earlier, &object->links)
			count(&totals, &earlier->image.codes);
	}
	args_sort(&totals.archs);
	return totals;
}

static uint64_t bytes_of(const struct totals *totals, const char *arch)
{
	return *(const uint64_t *)map_get(&totals->bytes, arch);
}

static const char *maker_of(const struct earlier_link *earlier)
{
	bool clang = earlier->maker == MAKER_NATIVE && !str_equal(earlier->backend->name, "cuda");

	return clang ? "clang" : maker_names[earlier->maker];
}

/* Opens a JSON object with the fields that every piece of device code has. */
static void begin_piece(struct json *json, const struct object *object, const struct image *piece)
{
	json_object(json, NULL);
	json_string(json, "backend", piece->backend->name);
	json_string(json, "object", object->name);
	json_number(json, "bytes", (int64_t)piece->bytes.size);
	json_array(json, "code");
	vec_each (code, &piece->codes) {
		json_object(json, NULL);
		json_string(json, "arch", code->arch);
		json_string(json, "kind", kind_names[code->kind]);
		json_number(json, "bytes", (int64_t)code->bytes.size);
		json_close(json);
	}
	json_close(json);
}

static struct image piece_of_module(const struct module *module)
{
	return (struct image){ module->backend, module->bytes, module->codes };
}

static struct image piece_of_link(const struct earlier_link *earlier)
{
	return (struct image){ earlier->backend, earlier->image.bytes, earlier->image.codes };
}

static void print_json(const struct file *file, const struct totals *totals)
{
	struct json json = { 0 };

	json_object(&json, NULL);
	json_string(&json, "file", file->path);
	json_string(&json, "kind", file_kind_name(file));
	json_array(&json, "modules");
	vec_each (object, &file->objects) {
		vec_each (module, &object->modules) {
			struct image piece = piece_of_module(module);

			begin_piece(&json, object, &piece);
			json_string(&json, "id", module->id);
			json_close(&json);
		}
	}
	json_close(&json);
	json_array(&json, "images");
	vec_each (object, &file->objects) {
		vec_each (image, &object->images) {
			begin_piece(&json, object, &image);
			json_close(&json);
		}
	}
	json_close(&json);
	json_array(&json, "device_links");
	vec_each (object, &file->objects) {
		vec_each (earlier, &object->links) {
			struct image piece = piece_of_link(earlier);

			begin_piece(&json, object, &piece);
			json_string(&json, "maker", maker_of(earlier));
			json_strings(&json, "modules", &earlier->ids);
			json_close(&json);
		}
	}
	json_close(&json);
	json_object(&json, "bytes_by_arch");
	vec_each (arch, &totals->archs)
		json_number(&json, arch, (int64_t)bytes_of(totals, arch));
	json_close(&json);
	json_close(&json);
}

static void print_piece(const char *what, const struct object *object, struct image piece)
{
	struct args codes = { 0 };

	vec_each (code, &piece.codes)
		args_add(&codes, code->kind == CODE_MACHINE ? code->arch
		                                            : str_format("%s (%s)", code->arch,
		                                                         kind_names[code->kind]));
	printf("  %s %s%s%s, %s: %s\n", piece.backend->name, what, object->member ? " in " : "",
	       object->member ? object->member : "", str_size(piece.bytes.size),
	       codes.len ? args_join(&codes, " ") : "no code");
}

static void print_text(const struct file *file, const struct totals *totals)
{
	printf("%s: %s%s\n", file->path, file_kind_name(file),
	       file->has_device_code ? "" : ", no device code");
	vec_each (object, &file->objects) {
		vec_each (module, &object->modules)
			print_piece(str_format("module %s", module->id), object,
			            piece_of_module(module));
		vec_each (image, &object->images)
			print_piece("whole-program image", object, image);
		vec_each (earlier, &object->links)
			print_piece(str_format("device link (%s) of %zu modules", maker_of(earlier),
			                       earlier->ids.len),
			            object, piece_of_link(earlier));
	}
	vec_each (arch, &totals->archs)
		printf("  %-16s%12s\n", arch, str_size(bytes_of(totals, arch)));
}

static bool inspect(const char *path, bool as_json)
{
	const struct file *file = file_load(path);

	if (!file)
		return false;
	vec_each (object, &file->objects)
		if (!object_check(object))
			return false;
	if (!file->has_device_code && file->kind != FILE_ARCHIVE &&
	    !(file->objects.len &&
	      (file->objects.items[0]->format != OBJECT_OTHER || elf_machine(file->bytes))))
		return fail("%s: not an object, archive, library or program", path);

	struct totals totals = totals_of(file);

	(as_json ? print_json : print_text)(file, &totals);
	return true;
}

int command_inspect(const struct request *request)
{
	bool ok = true;

	file_load_thoroughly();
	vec_each (path, &request->operands)
		ok &= inspect(path, request->json);
	return !ok;
}
