/* A file's fat binaries and the kernels in them, wherever splitting has put their code. */
#pragma once

#include "binary/unpack.h"
#include "examine/loading.h"
#include "input/backend.h"
#include "pack/describe.h"

struct kernel {
	const char *name;
	uint64_t bytes; /* unpacked */
	bool is_shared; /* other modules may define it too, as with a template */
};

/* What a fat binary has of one kind of code for one arch. */
struct fat_code {
	const char *arch;
	enum code_kind kind;
	uint64_t size, unpacked_size;
	VEC(struct kernel) kernels;
	const char *toolkit; /* that compiled it, such as "CUDA 13.0"; or NULL */
	size_t module_count; /* that it was made from; 0 if it does not say */

	bool relocatable;
	bool opaque;                         /* its kernels cannot be listed */
	const struct described_part *absent; /* the part that has it, if that is not installed */
};

struct fat_codes {
	struct fat_code *items;
	size_t len, cap;
};

enum fat_role {
	FAT_MODULE,
	FAT_WHOLE_PROGRAM,
	FAT_LINKED,
	FAT_ROLE_COUNT
};

struct fat_binary {
	enum fat_role role;
	const struct object *object;
	struct image image;              /* as scanned; its bytes have no data if it was split */
	const struct module *module;     /* for FAT_MODULE */
	const struct earlier_link *link; /* for FAT_LINKED */
	size_t number;                   /* among the images of that link */

	struct fat_codes codes;
	const char *fault; /* why some of its code could not be read */
};

struct inventory {
	struct fat_binary *items;
	size_t len, cap;
};

/* What a back end knows of its finished code. Functions that give text give NULL or a fault. */
struct examining {
	/* Appends the code of a fat binary. */
	const char *(*list)(struct span bytes, struct scratch *scratch, struct fat_codes *out);

	/* The same for one arch's slice of a split one. */
	const char *(*list_slice)(struct span bytes, const char *arch, struct scratch *scratch,
	                          struct fat_codes *out);

	/* How the names start that a module leaves for its device link to define. */
	const char *link_symbol;

	/* Whether the driver links the modules itself for a GPU that their image does not serve. */
	bool driver_links;

	/* Whether each module has a wrapper that leads to its image, and no image is without one.
	 */
	bool modules_wrap_image;

	/* If a device link drops unused kernels: shell patterns for those that host code uses. */
	struct args (*used_kernels)(const struct object *object);

	/* If libraries can share device code: what stops a file and its libraries from loading. */
	void (*check_loaded)(const struct objects *loaded, struct load_faults *out);

	/* The same for libraries that are opened by dlopen, one after another. */
	void (*check_plug_ins)(const struct loaded_sets *sets, struct load_faults *out);
};

/* Lists the fat binaries, without their `codes`. Call describe_split first. */
struct inventory inventory_list(const struct file *file);

/* Fills in their `codes`, which unpacks each in turn. */
void inventory_read(struct inventory *inventory);

/* Whether its fault is only that rdcwrap does not know the format. */
bool fat_binary_is_unknown(const struct fat_binary *fat);

/* For a map of fat binaries by where their bytes start. */
const char *fat_binary_key(struct span bytes);

/* A kernel's symbol as c++filt can read it, without what makes a static one unique. */
const char *kernel_plain_symbol(const char *name);
