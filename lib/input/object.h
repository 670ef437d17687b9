/*
 * Input files, the objects in them, and the device code in those. These are facts, which stay as
 * they are once a link's inputs have been scanned. What a pass decides is in the value it returns.
 * The one exception is select/moved.h, which can give a library's module the id of another copy.
 */
#pragma once

#include "base/file.h"
#include "base/map.h"
#include "binary/archive.h"
#include "binary/elf.h"

struct backend;

enum code_kind {
	CODE_MACHINE,
	CODE_PTX,
	CODE_LTO, /* NVIDIA's LTO IR, and LLVM bitcode */
};

/* A device function, or anything else of which a second copy would go unnoticed. */
struct device_function {
	bool is_code;

	/* Of itself, and of the local functions that it is the first to use. */
	uint64_t size;
	struct args calls;

	/* Of itself, and of all that is local and that it reaches. */
	uint64_t digest;
	bool has_state;
};

/* What a module's code for one arch defines and needs. */
struct device_symbols {
	struct args strong, weak, undefined;
	struct args kernels;
	struct args variables;         /* that the program can change, local ones too */
	struct args managed;           /* those of them that are __managed__ */
	const char *changing_variable; /* one with no first value, so surely no constant; or NULL */
	bool has_managed;
	bool opaque; /* the code cannot be read, so the lists are a guess */

	/* For select/bonds.h. The rest counts only if the first is set. */
	bool knows_references;
	bool uses_pointers;      /* to functions: it takes an address, or calls through one */
	const char *exists_once; /* a kernel or variable of its that must not be copied, or NULL */
	struct map functions; /* those of `strong` and `weak` that are a struct device_function */
	struct args scratch, scratch_wanted; /* variables that last for a launch: __shared__ */
	uint64_t constant_bytes;
};

/* Of code, without what depends on where it was built or on the host code beside it. */
struct code_digest {
	uint64_t value;
	bool defines_symbols;
	bool has_private_names; /* that hold its module's id, or a hash of clang's */
	uint64_t spelling;      /* a digest of that hash, in which copies of one id can differ */
};

/* Device code for one arch. */
struct code {
	const char *arch;
	enum code_kind kind;
	struct span bytes;
	uint64_t unpacked_size;
	bool debug;
	const void *detail;                   /* the back end's */
	const struct device_symbols *symbols; /* see module_symbols */
	const struct code_digest *digest;     /* see module_code_digest */

	/* For NVIDIA's LTO IR: see cuda/ir.h. */
	bool is_translated;
	const struct code *as_ptx;
};

struct codes {
	struct code **items;
	size_t len, cap;
};

/* The relocatable device code of one source file. */
struct module {
	const struct backend *backend;
	const struct object *object;
	size_t index;       /* counts the run's modules */
	const char *id;     /* copies of one module have the same */
	const char *anchor; /* a host symbol that its object defines, or NULL */
	struct span bytes;  /* empty if the code was pruned after a device link */
	struct codes codes;
	bool is_runtime;    /* the toolkit's own, which the back end links when it is needed */
	bool interposable;  /* in a shared library: it is one with other files' copies of it */
	uint64_t rank;      /* in one with an identity: see runtime/library.h */
	const void *detail; /* the back end's */
	const char *hash;   /* see module_hash */
};

struct modules {
	const struct module **items;
	size_t len, cap;
};

/* Modules in some order, with one copy of each. */
struct module_set {
	struct modules list;
	struct map by_id;
};

/* Finished device code: a whole-program fat binary, or the result of a device link. */
struct image {
	const struct backend *backend;
	struct span bytes;
	struct codes codes;
};

enum maker {
	MAKER_NATIVE,
	MAKER_RDCWRAP,
	MAKER_PLACEHOLDER
};

struct images {
	struct image *items;
	size_t len, cap;
};

/* A shared library, as it was when a device link took it over. */
struct taken_library {
	const char *name;
	uint64_t identity; /* or 0 */
	uint64_t checksum; /* of its modules' bytes, or 0 if only the identity will do */
	bool shares_state; /* the link's code reaches a variable of the library's */

	/* What it must have if the two have a CUDA runtime each, or NULL: see runtime/library.h. */
	const char *needed_section;
};

/* A device link that was done before. */
struct earlier_link {
	const struct backend *backend;
	const struct object *object;
	enum maker maker;
	struct args ids;      /* of the modules that it covers, the runtime's aside */
	struct images images; /* several, if rdcwrap divided it */
	size_t image_count;   /* that it has, although they may have been split off */
	struct codes codes;   /* of all of them */
	bool uses_runtime;

	/* It also has code from files that only a device link takes, such as a .fatbin. */
	bool has_foreign_code;

	/* If rdcwrap made it: each module's hash, its archs, and the back end's options. */
	struct args hashes, archs, options;
	VEC(struct taken_library) libraries;
};

struct earlier_links {
	const struct earlier_link **items;
	size_t len, cap;
};

enum object_format {
	OBJECT_OTHER,   /* nothing that we read, or for another processor */
	OBJECT_ELF,     /* with GCC's LTO objects */
	OBJECT_BITCODE, /* LLVM's LTO objects */
};

struct host_symbol {
	const char *name;
	bool defined, weak, common;
	bool bound_locally; /* by its visibility */
	bool is_function;
};

struct host_symbols {
	VEC(struct host_symbol) list;
	bool opaque;
};

/* A relocatable object, an archive member, a shared library or a program. */
struct object {
	const struct file *file;
	size_t index;       /* counts the run's objects */
	const char *name;   /* for messages: "libx.a(a.o)" */
	const char *member; /* its name in its archive, or NULL */
	const char *path;   /* if it is a file of its own */
	struct span bytes;

	/* What the host linker is to see: `bytes`, unless a back end finds it inside them. */
	struct span host_bytes;
	enum object_format format;
	struct elf elf;
	const char *fault; /* why it could not be read */

	VEC(struct module *) modules;
	struct images images; /* whole-program code */
	VEC(struct earlier_link *) links;
	uint64_t identity; /* of a shared library's device code, if rdcwrap gave it one; else 0 */
	bool is_only_link; /* it holds an earlier device link and nothing else */
	bool eager;        /* the line loads it unasked: it is loose, or under --whole-archive */

	const struct host_symbols *symbols; /* see object_symbols */
};

struct objects {
	const struct object **items;
	size_t len, cap;
};

enum file_kind {
	FILE_OTHER,
	FILE_OBJECT,
	FILE_ARCHIVE,
	FILE_SHARED,
	FILE_SCRIPT
};

struct file {
	const char *path;
	size_t index;        /* counts the run's files */
	enum file_kind kind; /* a program is FILE_SHARED */
	struct span bytes;
	struct archive archive;
	const struct vendor_library *vendor;
	VEC(struct object *) objects; /* one for each member, or for the file itself */
	bool has_device_code;
};

/* "object", "thin archive", ... */
const char *file_kind_name(const struct file *file);

/* Whether it is a vendor's archive of its runtime, which every GPU link has. */
bool file_is_runtime(const struct file *file);

/* For the scan: makes `bytes` what the host linker is to see, and finds their format. */
void object_set_host_bytes(struct object *object, struct span bytes);

/* Reports the object's fault, if it has one. */
bool object_check(const struct object *object);

bool object_has_device_code(const struct object *object);
bool object_is_shared(const struct object *object);
bool object_is_gcc_lto(const struct object *object);

/* Its global host symbols, which are read on first use. */
const struct host_symbols *object_symbols(const struct object *object);

/* Whether it defines, or refers to, a host symbol that starts with `prefix`. */
bool object_has_symbol(const struct object *object, const char *prefix, bool defined);

/* Whether a linked file was bound to its own definitions, by -Bsymbolic. */
bool object_is_symbolic(const struct object *object);

/*
 * Its symbols with that prefix whose uses in it go to an earlier file's definition, if any. Even
 * -Bsymbolic leaves those that GCC marks as unique, such as a template's variable.
 */
struct map object_preemptible(const struct object *object, const char *prefix);

/* How the symbols start that tie the members of a sealed archive to their device link. */
#define SEALED "__sealed_"

/* The code that a link for `arch` would take, or NULL. */
const struct code *codes_pick(const struct codes *codes, const struct backend *backend,
                              const char *arch);
const struct code *module_pick(const struct module *module, const char *arch);

/* Reads the symbols on first use. If the code is damaged, gives NULL and sets any `fault`. */
const struct device_symbols *module_symbols(const struct module *module, const struct code *code,
                                            const char **fault);

/* Those of some arch, for which LTO IR is the last choice. NULL if they cannot be read. */
const struct device_symbols *module_readable_symbols(const struct module *module);

/* A hash of all that a device link takes from the module. */
const char *module_hash(const struct module *module);

/* These two are for a back end that links across libraries. */
struct code_digest module_code_digest(const struct module *module, const struct code *code);
struct code_digest module_digest(const struct module *module);

void earlier_link_add_image(struct earlier_link *earlier, struct image image);

/* The archs of some code, sorted. */
struct args codes_archs(const struct codes *codes);

/* The objects that the modules are in, but for shared libraries. */
struct objects modules_own_objects(const struct modules *modules);

/* Adds the module unless the set has a copy of it. Returns whether it did. */
bool module_set_add(struct module_set *set, const struct module *module);

/* Whether the set has this very copy. */
bool module_set_has(const struct module_set *set, const struct module *module);
