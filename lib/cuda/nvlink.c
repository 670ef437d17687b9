#include "cuda/nvlink.h"

#include "base/cleanup.h"
#include "base/diag.h"
#include "base/path.h"
#include "binary/elf_writer.h"
#include "cuda/arch.h"
#include "cuda/cuda.h"
#include "cuda/layout.h"
#include "cuda/module.h"
#include "runtime/registration.h"

#include <errno.h>
#include <unistd.h>

#define NVVM_LIBRARY "lib64/libnvvm.so"

/*
 * nvlink's peak memory: a base, and a multiple of the unpacked code that it reads. Each is about
 * half as much again as the most that was measured, which docs/performance.md has.
 */
#define BASE_MEMORY ((uint64_t)128 << 20)
#define MEMORY_FACTOR 8
#define LTO_MEMORY_FACTOR 128

static void add_section(struct elf_writer *writer, const char *name, struct span bytes)
{
	elf_writer_section(writer, name, SHF_ALLOC, 8)->contents = pieces_of(bytes);
}

/* After `ld -r`, an object's lists are those of all its modules, and the first can bring them. */
static struct host_info lists_of(const struct nvlink_inputs *inputs, size_t index)
{
	const struct module *module = inputs->modules.items[index];
	struct host_info info =
		inputs->lacks_lists ? (struct host_info){ 0 } : cuda_host_info(module);
	bool repeats = index && inputs->modules.items[index - 1]->object == module->object;

	for (size_t i = 0; repeats && i < info.count; i++)
		info.sections[i].data.size = 0;
	return info;
}

/* An object with just what nvlink reads. The first also has the names that are to be kept. */
static struct pieces object_for(const struct nvlink_inputs *inputs, size_t index)
{
	const struct module *module = inputs->modules.items[index];
	static const struct fatbin_wrapper wrapper = { .magic = FATBIN_WRAPPER_MAGIC,
		                                       .version = 1 };
	struct elf_writer writer = elf_writer_new(module->object->elf.header.e_machine, "module");
	struct host_info info = lists_of(inputs, index);

	add_section(&writer, CUDA_ID_SECTION, span_of(module->id, strlen(module->id) + 1));
	add_section(&writer, CUDA_MODULE_SECTION, module->bytes);
	add_section(&writer, CUDA_WRAPPER_SECTION, span_of(&wrapper, sizeof(wrapper)));
	for (size_t i = 0; i < info.count; i++) {
		const struct elf_section *list = &info.sections[i];
		struct pieces *names =
			&elf_writer_section(&writer, list->name, SHF_ALLOC, 8)->contents;

		if (!index && str_ends(list->name, "E"))
			pieces_add(names, inputs->kept);
		pieces_add(names, list->data);
	}
	return elf_writer_finish(&writer);
}

static void stage(struct nvlink_inputs *inputs, const char *suffix, const char *name,
                  struct pieces contents)
{
	struct staged_file *file = staged_file_new(inputs->folder, inputs->files.len, suffix, name);

	file->contents = contents;
	vec_push(&inputs->files, file);
}

bool nvlink_inputs_stage(struct nvlink_inputs *inputs, bool whole_objects)
{
	const char *first = temp_path("0.o");

	if (!first)
		return false;
	inputs->folder = path_dir(first);
	vec_each (module, &inputs->modules) {
		const struct object *object = module->object;
		bool whole = whole_objects && object->host_bytes.data == object->bytes.data &&
		             object->modules.len == 1 && object->modules.items[0] == module &&
		             !object->links.len && !object_is_shared(object) && !inputs->kept.size;

		stage(inputs, ".o", object->name,
		      whole ? pieces_of(object->bytes) : object_for(inputs, module_at));
	}
	return true;
}

bool nvlink_inputs_plan(const struct link *link, const struct unit *unit, const struct group *group,
                        const struct pruning *pruning, bool whole_objects,
                        struct nvlink_inputs *out)
{
	struct span bytes;

	*out = (struct nvlink_inputs){ .link = link,
		                       .keeps_all = pruning->keeps_all,
		                       .needs_runtime = group->needs_runtime };
	vec_each (module, &group->modules.list)
		if (module->codes.len && !module->is_runtime)
			vec_push(&out->modules, module);
	out->kept = pruning_list(pruning, unit, &out->modules);
	if (!nvlink_inputs_stage(out, whole_objects))
		return false;
	for (size_t i = 0;
	     link->policy.goal == GOAL_DEVICE_LINK && i < link->invocation->line.items.len; i++) {
		const struct item *item = link->invocation->line.items.items[i];
		const char *path = item->arg.value;

		if (item->language != LANGUAGE_DEVICE_FILE)
			continue;
		if (!file_map(path, &bytes))
			return fail("%s: cannot read: %s", path, strerror(errno));
		stage(out, path_suffix(path), path, pieces_of(bytes));
	}
	return true;
}

struct args nvlink_undefined(const char *text)
{
	static const char lead[] = "Undefined reference to '";
	struct args symbols = { 0 };

	while ((text = strstr(text, lead))) {
		text += sizeof(lead) - 1;
		args_add(&symbols, str_copy(text, strcspn(text, "'")));
	}
	return symbols;
}

const char *nvlink_nvvm_library(const struct toolkit *toolkit)
{
	const char *usual = path_join(
		toolkit->nvvm ? toolkit->nvvm : path_join(toolkit->root, "nvvm"), NVVM_LIBRARY);

	return path_exists(usual) ? usual : layout_find_library(toolkit->root, "libnvvm.so*");
}

/* A folder that nvlink can load libnvvm from, made if the toolkit's lacks it. NULL on failure. */
static const char *nvvm_dir(const struct toolkit *toolkit, const char *folder)
{
	const char *library = nvlink_nvvm_library(toolkit), *link = path_join(folder, NVVM_LIBRARY);

	if (!library) {
		diag_error("%s: this toolkit has no libnvvm.so, which device LTO needs; install "
		           "its nvvm package",
		           toolkit->root);
		return NULL;
	}
	if (str_ends(library, "/" NVVM_LIBRARY))
		return path_dir(path_dir(library));
	if (path_exists(link))
		return folder;
	explain("nvlink will not find %s, so it is given a folder with a link to it", library);
	if (path_make_dirs(path_dir(link)) && !symlink(path_absolute(library), link))
		return folder;
	diag_error("%s: cannot make a link: %s; check the space under TMPDIR", link,
	           strerror(errno));
	return NULL;
}

/* Under nvcc, a file that only -Xlinker names has to be given to -Xnvlink as well. */
static bool is_input(const struct link *link, const char *word)
{
	if (word[0] == '-' || !path_is_file(word))
		return false;
	vec_each (file, &link->inputs.files)
		if (path_same_file(file->path, word))
			return true;
	return false;
}

static bool names_library(const char *word)
{
	return str_after(word, "-l") || str_after(word, "--library");
}

bool nvlink_has_foreign_code(const struct link *link, const struct toolkit *toolkit)
{
	vec_each (word, &toolkit->nvlink_options)
		if (word[0] != '-' && line_is_input_name(word) && path_is_file(word) &&
		    !is_input(link, word))
			return true;
	return link->policy.goal == GOAL_DEVICE_LINK &&
	       line_has_language(&link->invocation->line, LANGUAGE_DEVICE_FILE);
}

/* Whether an option has nvlink read or write other files than the job names. */
static bool names_files(const char *option)
{
	struct args parts = str_split(option, "=, ");

	vec_each (part, &parts)
		if (part[0] != '-'
		            ? path_is_file(part)
		            : str_among(part, "-optf --options-file -uidx --uidx-file -time "
		                              "--time -dot --dot-file --link-time-opt --dlto"))
			return true;
	return names_library(option);
}

bool nvlink_uses_other_files(const struct link *link, const struct toolkit *toolkit)
{
	vec_each (word, &toolkit->nvlink_options)
		if (!is_input(link, word) && names_files(word))
			return true;
	return nvlink_has_foreign_code(link, toolkit);
}

bool nvlink_may_do_other_lto(const struct link *link, const struct toolkit *toolkit)
{
	vec_each (word, &toolkit->nvlink_options)
		if (str_among(word, "-lto --link-time-opt --dlto"))
			return true;
	return nvlink_has_foreign_code(link, toolkit);
}

bool nvlink_must_ignore_host_info(const struct nvlink_inputs *inputs, const struct toolkit *toolkit)
{
	const struct args *given = &toolkit->nvlink_options;

	return inputs->keeps_all && !args_has(given, "-use-host-info") &&
	       !args_has(given, "--use-host-info") && !args_has(given, "-ignore-host-info");
}

/*
 * nvlink records its options in the cubin, which is to be the same wherever and with whichever
 * other archs it is linked. So the device runtime goes by its path, not by -L, and -report-arch is
 * left out.
 */
static void add_options(const struct nvlink_inputs *inputs, const struct toolkit *toolkit,
                        const char *arch, bool lto, struct job *job)
{
	const struct arg *choice = line_last(&inputs->link->invocation->line, NVCC_cudadevrt);
	const struct args *given = &toolkit->nvlink_options;
	struct args *argv = &job->command.argv;

	vec_each (word, given) {
		if (is_input(inputs->link, word))
			continue;
		args_add(argv, word);
		if (job->cacheable && names_files(word)) {
			explain("%s is not cached, because of nvlink's option %s", arch, word);
			job->cacheable = false;
		}
	}
	args_add(argv, str_format("--arch=%s", arch));
	if (lto)
		args_add(argv, "-dlto");
	if (nvlink_must_ignore_host_info(inputs, toolkit))
		args_add(argv, "-ignore-host-info");
	if (toolkit->device_runtime &&
	    (lto || (inputs->needs_runtime && (!choice || !str_equal(choice->value, "none"))))) {
		args_add(argv, toolkit->device_runtime);
		args_add(&job->also_reads, toolkit->device_runtime);
	}
}

/* Only what could serve this arch, so that a module with another arch added still hits the cache.
 */
static struct pieces relevant_to(const struct nvlink_inputs *inputs, size_t index, const char *arch,
                                 bool lto)
{
	const struct module *module = inputs->modules.items[index];
	const struct code *best = module_pick(module, arch);
	unsigned number = cuda_arch_number(arch);
	bool exact = best && !lto && best->kind == CODE_MACHINE &&
	             cuda_arch_number(best->arch) == number;
	struct host_info info = lists_of(inputs, index);
	struct pieces relevant = pieces_of(span_of_str("module"));

	if (!index)
		pieces_add(&relevant, inputs->kept);
	vec_each (code, &module->codes)
		if (exact ? code->kind == CODE_MACHINE && cuda_arch_number(code->arch) == number
		          : cuda_arch_number(code->arch) <= number)
			pieces_add(&relevant, code->bytes);
	for (size_t i = 0; i < info.count; i++) {
		pieces_add(&relevant, span_of_str(info.sections[i].name));
		pieces_add(&relevant, info.sections[i].data);
	}
	return relevant;
}

static uint64_t memory_for(const struct module *module, const char *arch, bool lto)
{
	const struct code *ir = lto ? cuda_ir_for(module, arch) : NULL;
	const struct code *taken = ir ? ir : module_pick(module, arch);

	if (!taken)
		return 0;
	return taken->unpacked_size * (taken->kind == CODE_LTO ? LTO_MEMORY_FACTOR : MEMORY_FACTOR);
}

/* All of the job but its outputs. */
static bool begin_job(const struct nvlink_inputs *inputs, const struct toolkit *toolkit,
                      const char *arch, bool lto, struct job *out)
{
	const char *nvvm = lto ? nvvm_dir(toolkit, inputs->folder) : "";
	struct args *argv = &out->command.argv;

	*out = (struct job){ .command = { .env = toolkit->env, .response = RESPONSE_OPTIONS_FILE },
		             .memory = BASE_MEMORY,
		             .folder = inputs->folder,
		             .cacheable = true };
	if (!nvvm)
		return false;
	args_add(argv, toolkit->nvlink);
	vec_each (file, &inputs->files) {
		struct job_input input = { .file = file };

		if (file_at < inputs->modules.len) {
			input.relevant = relevant_to(inputs, file_at, arch, lto);
			out->memory += memory_for(inputs->modules.items[file_at], arch, lto);
		}
		vec_push(&out->inputs, input);
		args_add(argv, file->path);
	}
	add_options(inputs, toolkit, arch, lto, out);
	if (lto) {
		args_add(argv, str_format("-nvvmpath=%s", nvvm));
		args_add(&out->also_reads, nvlink_nvvm_library(toolkit));
	}
	return true;
}

bool nvlink_job(const struct nvlink_inputs *inputs, const struct toolkit *toolkit, const char *arch,
                bool lto, struct job *out)
{
	const char *listing = str_format("%s/%s.list", inputs->folder, arch);
	struct args *argv = &out->command.argv;

	if (!begin_job(inputs, toolkit, arch, lto, out))
		return false;
	args_add(argv, str_format("--register-link-binaries=%s", listing));
	if (!cuda_arch_is_virtual(arch)) {
		args_add(&out->outputs, str_format("%s/%s.cubin", inputs->folder, arch));
		args_add(argv, "-o", out->outputs.items[0]);
	}
	args_add(&out->outputs, listing);
	return true;
}

/* Code other than the inputs' is for the link that takes the PTX, and would be in that twice. */
bool nvlink_ptx_job(const struct nvlink_inputs *inputs, const struct toolkit *toolkit,
                    const char *arch, struct job *out)
{
	const struct args *given = &toolkit->nvlink_options;
	struct toolkit bare = *toolkit;

	bare.device_runtime = NULL;
	bare.nvlink_options = (struct args){ 0 };
	for (size_t i = 0; i < given->len; i++) {
		const char *word = given->items[i];

		if (str_among(word, "-l --library --library-path"))
			i++;
		else if (!names_library(word) && !(line_is_input_name(word) && path_is_file(word)))
			args_add(&bare.nvlink_options, word);
	}
	if (!begin_job(inputs, &bare, arch, true, out))
		return false;
	args_add(&out->outputs, str_format("%s/%s.ptx", inputs->folder, arch));
	args_add(&out->command.argv, "-r", "-emit-ptx", "-o", out->outputs.items[0]);
	return true;
}

/*
 * A cached listing may be that of the same code under other ids, but then the runtime is the only
 * library that nvlink was given.
 */
void nvlink_extra_ids(const struct job *job, struct args *out)
{
	struct span listing = job->results[job->outputs.len - 1];
	struct args words = str_split(str_copy(listing.data, listing.size), "()\n");

	for (size_t i = 1; i < words.len; i++)
		if (str_equal(words.items[i - 1], "DEFINE_REGISTER_FUNC") &&
		    (cuda_is_runtime_id(words.items[i]) ||
		     (!job->cacheable && cuda_is_source_id(words.items[i]))))
			args_add(out, words.items[i]);
}
