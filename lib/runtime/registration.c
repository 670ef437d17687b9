/*
 * Registers the images of a device link with the CUDA runtime. This goes into users' programs: libc
 * only.
 *
 * The toolkit's stub waits until every module has called it, and so never registers anything if
 * one of them calls another link's stub instead. This one registers an image when the first of its
 * modules calls, and each module as it comes. A module that goes elsewhere is harmless unless it
 * has variables that the image shares, and then the process stops with the reason.
 *
 * The dynamic loader sends a module's call to the first link that exports an entry for its id. If
 * the module is from a library with an identity, that link passes it on where it belongs: to the
 * library's taker, as runtime/library.h describes, or back home if the two are only twins. Twins
 * are libraries that built one source with different macros, and so have one id for other code.
 */
#include "runtime/registration.h"

#include "runtime/checksum.h"
#include "runtime/stop.h"

#include <stdbool.h>
#include <stdlib.h>

#define FATBIN_HEADER_SIZE 16 /* it ends in the size of the rest */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void **__cudaRegisterFatBinary(struct fatbin_wrapper *wrapper);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaUnregisterFatBinary(void **handle);

/* The ids of the modules in this very program or library lie between these. */
extern const char __start___nv_module_id[] HIDDEN __attribute__((weak));
extern const char __stop___nv_module_id[] HIDDEN __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

extern struct link_table rdcwrap_link HIDDEN;

/* That of the library that we are in, which takes the place of this empty one. */
struct library_table rdcwrap_library HIDDEN __attribute__((weak));

module_entry rdcwrap_arrive;
library_taker rdcwrap_take __attribute__((nonnull));

static struct linked_image *latest; /* of those that are registered */

static struct linked_module *member(const struct linked_image *image, uint64_t index)
{
	return &rdcwrap_link.modules[image->members[index]];
}

/* A module that several images have a copy of belongs to one of them. */
static bool belongs(const struct linked_module *module, const struct linked_image *image)
{
	return &rdcwrap_link.images[module->image] == image;
}

/* ---- Libraries with an identity, and their twins ---- */

/* The table of the library that has this address, unless that is our own file. */
static struct library_table *other_library_at(const void *address)
{
	static struct dl_phdr_info last; /* a library's modules call one after another */
	static struct library_table *table;
	struct dl_phdr_info file = file_at(address);

	if (holds(&file, &latest))
		return NULL;
	if (file.dlpi_phdr != last.dlpi_phdr || file.dlpi_adds != last.dlpi_adds)
		table = table_of(&file);
	last = file;
	return table;
}

static const char *id_of(const struct library_table *library, const struct library_module *module)
{
	return (const char *)library + module->id;
}

static const struct library_module *library_find(const struct library_table *library,
                                                 const char *id)
{
	for (uint64_t low = 0, high = library ? library->module_count : 0; low < high;) {
		uint64_t middle = low + (high - low) / 2;
		int order = strcmp(id, id_of(library, &library->modules[middle]));

		if (!order)
			return &library->modules[middle];
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return NULL;
}

static const struct library_code *codes_of(const struct library_table *library,
                                           const struct library_module *module)
{
	return (const void *)((const char *)library + module->codes);
}

/* The rule of select/twins.c: they differ for an arch that both have, or have none to compare. */
static bool module_has_twin(const struct library_table *library,
                            const struct library_module *module, const struct library_table *other)
{
	const struct library_module *copy = library_find(other, id_of(library, module));
	bool compared = false;

	if (!copy)
		return false;
	for (uint64_t i = 0; i < module->code_count * copy->code_count; i++) {
		struct library_code code = codes_of(library, module)[i / copy->code_count],
				    twin = codes_of(other, copy)[i % copy->code_count];

		if (code.target == twin.target && code.digest != twin.digest)
			return true;
		compared |= code.target == twin.target;
	}
	return !compared && (module->rank != LIBRARY_NO_RANK || copy->rank != LIBRARY_NO_RANK);
}

/* Each of a library's modules asks the same in turn, so the last answer is kept. */
static bool are_twins(const struct library_table *one, const struct library_table *other)
{
	static const struct library_table *last_one, *last_other;
	static uint64_t last_identities;
	static bool answer;

	if (!one || !other)
		return false;
	if (one == last_one && other == last_other &&
	    one->identity + other->identity == last_identities)
		return answer;
	last_one = one;
	last_other = other;
	last_identities = one->identity + other->identity;
	answer = false;
	for (uint64_t i = 0; !answer && i < other->module_count; i++)
		answer = module_has_twin(other, &other->modules[i], one);
	return answer;
}

static int find_twin(struct dl_phdr_info *info, size_t size, void *data)
{
	(void)size;
	(void)data;
	return are_twins(&rdcwrap_library, table_of(info));
}

/* Whether the module's call will come to us, if need be by way of a twin or of its taker. */
static bool comes_here(const struct linked_module *module)
{
	static int has_twin = -1;

	if (module->entry == rdcwrap_arrive)
		return true;
	if (module->library || !rdcwrap_library.module_count)
		return false;

	const struct library_table *first = other_library_at((void *)(uintptr_t)module->entry);

	if (library_find(first, module->id))
		return are_twins(&rdcwrap_library, first);
	if (has_twin < 0)
		has_twin = dl_iterate_phdr(find_twin, NULL);
	return has_twin;
}

/*
 * The dynamic loader may have given us a twin's wrapper for a module of our own. But the linker
 * keeps the ids and the fat binaries in one order, so ours can be found by counting.
 */
static const void *own_code(const struct linked_module *module)
{
	if (!rdcwrap_library.module_count ||
	    !are_twins(&rdcwrap_library, other_library_at(module->wrapper)))
		return module->wrapper->fatbin;

	struct dl_phdr_info file = file_at(&latest);
	struct loaded_bytes all = find_section(&file, "__nv_relfatbin");
	uint64_t at = 0, size;

	for (const char *id = __start___nv_module_id; id < __stop___nv_module_id;
	     id += strlen(id) + 1) {
		if (!*id || !strncmp(id, "def ", 4) || !strcmp(id, "__NV_MODULE_ID"))
			continue;
		while (at < all.size && !all.start[at])
			at++;
		if (at + FATBIN_HEADER_SIZE > all.size)
			break;
		if (!strcmp(id, module->id))
			return all.start + at;
		memcpy(&size, all.start + at + FATBIN_HEADER_SIZE - sizeof(size), sizeof(size));
		at += FATBIN_HEADER_SIZE + size;
	}
	return NULL;
}

/* ---- The libraries that we took over ---- */

static _Noreturn void refuse_stale(const char *library, const char *what)
{
	stop("%s %s since %s was linked with its device code; relink %s", library, what, own_name(),
	     own_name());
}

static bool shares_our_runtime(const struct dl_phdr_info *info)
{
	struct dl_phdr_info runtime = file_at((void *)(uintptr_t)__cudaRegisterFatBinary);
	struct loaded_bytes names = find_section(info, ".dynstr");
	bool imports = false;

	for (size_t i = 0; i < sizeof(shared_runtime_imports) / sizeof(char *); i++)
		imports |= names.start && memmem(names.start, names.size, shared_runtime_imports[i],
		                                 strlen(shared_runtime_imports[i]));
	return imports && !holds(&runtime, &latest);
}

/* The link saw to this, but a library can be linked again, in another way, with the same code. */
static void check_runtime(const struct dl_phdr_info *info, const struct linked_library *library)
{
	if (!library->needed_section ||
	    has_section(info, library->needed_section, &(Elf64_Shdr){ 0 }) ||
	    shares_our_runtime(info))
		return;
	stop("%s could not use the device code that it shares with %s, since they have a CUDA "
	     "runtime each; " ONE_RUNTIME,
	     info->dlpi_name, own_name());
}

/* Notes where the library is, if this loaded file has just its device code. */
static int has_code(struct dl_phdr_info *info, size_t size, void *data)
{
	struct linked_library *library = data;
	struct library_table *table = library->identity ? table_of(info) : NULL;

	(void)size;
	if (table && table->identity == library->identity) {
		library->table = table;
	} else {
		struct loaded_bytes code = find_section(info, "__nv_relfatbin");

		if (!code.start || checksum(code.start, code.size) != library->checksum)
			return 0;
		library->code = code.start;
		library->ids = find_section(info, "__nv_module_id");
	}
	check_runtime(info, library);
	return 1;
}

/* Libraries with no soname can have one name, and lie in different folders. */
struct namesakes {
	struct linked_library *library;
	const char *changed; /* the path of one that has other code */
};

static int has_name_and_code(struct dl_phdr_info *info, size_t size, void *data)
{
	struct namesakes *namesakes = data;

	if (strcmp(name_of(info), namesakes->library->name) != 0)
		return 0;
	if (has_code(info, size, namesakes->library))
		return 1;
	namesakes->changed = info->dlpi_name;
	return 0;
}

/* Packaging tools rename libraries, so one that is not there by name may be there by content. */
static void check_libraries(void)
{
	for (uint64_t i = 0; i < rdcwrap_link.library_count; i++) {
		struct linked_library *library = &rdcwrap_link.libraries[i];
		struct namesakes namesakes = { .library = library };

		if (library->table || library->code ||
		    dl_iterate_phdr(has_name_and_code, &namesakes))
			continue;
		if (namesakes.changed)
			refuse_stale(namesakes.changed, "has changed");
		if (!dl_iterate_phdr(has_code, library))
			refuse_stale(library->name, "has been replaced or removed");
	}
}

static void check_single_copy(const struct linked_module *module)
{
	const struct linked_library *library = module->library;

	if (!(module->flags & MODULE_SHARES_STATE))
		return;

	/* A library with no identity is found by its ids alone. */
	if (library && library->ids.start &&
	    !memmem(library->ids.start, library->ids.size, module->id, strlen(module->id) + 1))
		refuse_stale(library->name, "has been built again");
	stop("the device variables of %s would exist twice: %s uses them, but they are registered "
	     "with another device link; link the program, or one library that is loaded first, "
	     "against all of these libraries with rdcwrap",
	     module->file, own_name());
}

/* ---- Registering ---- */

/* False if a later device link has taken over every module, so that this image is not used. */
static bool is_in_charge(const struct linked_image *image)
{
	if (image->handle)
		return true;
	if (rdcwrap_library.taker)
		return false;
	for (uint64_t i = 0; i < image->member_count; i++) {
		const struct linked_module *module = member(image, i);

		if (belongs(module, image) && !(module->flags & MODULE_IS_RUNTIME) &&
		    comes_here(module))
			return true;
	}
	return false;
}

/* Exit handlers run in the reverse of the order in which they were added. */
static void unregister_latest(void)
{
	__cudaUnregisterFatBinary(latest->handle);
	latest = latest->earlier;
}

/* What the driver is to link for a GPU that the image has no code for, or NULL. */
static const void *code_of(const struct linked_module *module)
{
	if (!module->library)
		return module->spare ? module->spare : own_code(module);
	return module->offset == NO_OFFSET || module->library->table
	               ? module->spare
	               : module->library->code + module->offset;
}

/* The libraries' modules are checked later, when they have all had their turn. */
static void register_image(struct linked_image *image)
{
	const void **fatbin = image->wrapper->modules;

	check_libraries();
	for (uint64_t i = 0; i < image->member_count; i++) {
		const struct linked_module *module = member(image, i);

		*fatbin = code_of(module);
		fatbin += *fatbin != NULL;
		if (!belongs(module, image) || module->library)
			continue;
		if (comes_here(module))
			image->awaited++;
		else
			check_single_copy(module);
	}
	image->handle = __cudaRegisterFatBinary(image->wrapper);
	image->earlier = latest;
	latest = image;
	atexit(unregister_latest);
}

static void register_module(struct linked_image *image, void (*register_symbols)(void **), bool own)
{
	if (!image->handle)
		register_image(image);
	if (rdcwrap_link.bind_host_symbols)
		rdcwrap_link.bind_host_symbols((void *)(uintptr_t)register_symbols,
		                               rdcwrap_link.old_names, rdcwrap_link.old_name_count);
	register_symbols(image->handle);

	/* A library's constructors may launch its kernels next, so those cannot wait for ours. */
	if (!own || !image->awaited || !--image->awaited)
		__cudaRegisterFatBinaryEnd(image->handle);
}

bool rdcwrap_take(struct library_table *library, const struct library_module *arriving,
                  void (*register_symbols)(void **))
{
	const struct linked_library *taken = rdcwrap_link.libraries,
				    *end = taken + rdcwrap_link.library_count;

	/* Whatever has taken us over has this library too. */
	if (rdcwrap_library.taker && rdcwrap_library.taker != rdcwrap_take &&
	    rdcwrap_library.taker(library, arriving, register_symbols))
		return true;
	check_libraries();
	while (taken < end && taken->table != library)
		taken++;
	if (taken == end)
		return false;

	/* A module with no device code may still need the image, for __managed__ variables. */
	struct linked_image *image = &rdcwrap_link.images[taken->image];

	if (arriving->rank != LIBRARY_NO_RANK) {
		if (arriving->rank >= taken->copy_count ||
		    taken->copies[arriving->rank] == LIBRARY_NO_RANK)
			return false;

		struct linked_module *module = &rdcwrap_link.modules[taken->copies[arriving->rank]];

		module->arrived = true;
		image = &rdcwrap_link.images[module->image];
		library->names = (struct takers_names){ .takers_id = module->id,
			                                .renamed = module->renamed,
			                                .renamed_count = module->renamed_count };
		if (strcmp(id_of(library, arriving), module->id) != 0)
			library->names.own_id = id_of(library, arriving);
	}
	register_module(image, register_symbols, false);
	library->names = (struct takers_names){ 0 };
	return true;
}

/* The table of the library that our copy of the module is from, or NULL. */
static const struct library_table *source_of(const struct linked_module *module)
{
	if (!module->library)
		return &rdcwrap_library;
	check_libraries();
	return module->library->table;
}

/* Whether we took the id's library over before it had an identity, so cannot be its taker. */
static bool is_ours_by_checksum(const char *id)
{
	for (uint64_t i = 0; !rdcwrap_library.taker && i < rdcwrap_link.library_count; i++) {
		const struct linked_library *library = &rdcwrap_link.libraries[i];

		if (library->identity)
			continue;
		check_libraries();
		if ((uintptr_t)id - (uintptr_t)library->ids.start < library->ids.size)
			return true;
	}
	return false;
}

static int compare_id(const void *id, const void *module)
{
	return strcmp(id, ((const struct linked_module *)module)->id);
}

void rdcwrap_arrive(void (*register_symbols)(void **), const void *wrapper, const char *id,
                    void (*unused)(void *))
{
	bool own = id >= __start___nv_module_id && id < __stop___nv_module_id;
	struct library_table *library = own ? &rdcwrap_library : other_library_at(id);
	const struct library_module *caller = library_find(library, id);
	struct linked_module *module = bsearch(id, rdcwrap_link.modules, rdcwrap_link.module_count,
	                                       sizeof(*module), compare_id);
	struct linked_image *image = &rdcwrap_link.images[module ? module->image : 0];

	if (caller && library->taker && !is_ours_by_checksum(id) &&
	    library->taker(library, caller, register_symbols))
		return;
	if (caller && !own && module && are_twins(source_of(module), library)) {
		caller->home(register_symbols, wrapper, id, unused);
		return;
	}
	if ((!module || (module->flags & MODULE_IS_RUNTIME)) && !is_in_charge(image))
		return;
	if (module)
		module->arrived = true;
	register_module(image, register_symbols, own);
}

static void check_arrivals_at(const struct linked_image *image)
{
	bool in_use = image->handle;

	check_libraries();
	for (uint64_t i = 0; i < image->member_count; i++)
		in_use = in_use || (!member(image, i)->library && comes_here(member(image, i)));
	for (uint64_t i = 0; i < image->member_count; i++)
		if (in_use && member(image, i)->library && !member(image, i)->arrived)
			check_single_copy(member(image, i));
}

/* The libraries that we need have run their constructors: a module that has not come never will. */
__attribute__((constructor)) static void check_arrivals(void)
{
	for (uint64_t i = 0; rdcwrap_link.library_count && i < rdcwrap_link.image_count; i++)
		if (is_in_charge(&rdcwrap_link.images[i]))
			check_arrivals_at(&rdcwrap_link.images[i]);
}
