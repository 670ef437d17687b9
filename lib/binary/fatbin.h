/* Reads and writes CUDA fat binaries: a header, then one entry for each arch and kind of code. */
#pragma once

#include "base/file.h"
#include "binary/compress.h"

/* Where an object has its relocatable code, its finished code, and the pointers to both. */
#define CUDA_MODULE_SECTION "__nv_relfatbin"
#define CUDA_IMAGE_SECTION ".nv_fatbin"
#define CUDA_WRAPPER_SECTION ".nvFatBinSegment"

#define FATBIN_MAGIC 0xba55ed50U
#define FATBIN_WRAPPER_MAGIC 0x466243b1U

struct fatbin_header {
	uint32_t magic;
	uint16_t version, header_size;
	uint64_t size; /* of the entries */
};

enum fatbin_kind {
	FATBIN_PTX = 1,
	FATBIN_CUBIN = 2,
	FATBIN_LTO = 8
};

enum fatbin_flag {
	FATBIN_64_BIT = 0x1,
	FATBIN_DEBUG = 0x2,
	FATBIN_LINUX = 0x10,
	FATBIN_LZ4 = 0x2000,
	FATBIN_ZSTD = 0x8000,
	FATBIN_SUFFIX_A = 0x100000,
	FATBIN_SUFFIX_F = 0x200000,
	FATBIN_PORTABLE = 0x1000000, /* the cubin also holds code that the driver can adapt */
};

struct fatbin_entry_header {
	uint16_t kind, version;
	uint32_t header_size;
	uint64_t payload_size; /* with its padding */
	uint32_t packed_size;
	uint32_t options_offset; /* of a 32-bit offset and size, which locate the options */
	uint16_t code_minor, code_major;
	uint32_t arch;
	uint32_t name_offset, name_size;
	uint64_t flags;
	uint64_t key;
	uint64_t unpacked_size;
};

struct fatbin_entry {
	struct fatbin_entry_header header;
	struct span bytes; /* the header and the payload */
	struct span payload;
};

struct fatbin {
	struct span bytes;
	VEC(struct fatbin_entry) entries;
};

/* Reads the fat binary that `bytes` starts with. */
const char *fatbin_parse(struct span bytes, struct fatbin *out);

/* Steps over the padding between the fat binaries of a section. Empty at its end. */
struct span fatbin_skip_padding(struct span bytes);

/* "sm_90a", for PTX and LTO IR too. */
const char *fatbin_entry_arch(const struct fatbin_entry *entry);

/* The options that the entry records for the tool that will compile it, or "". */
const char *fatbin_entry_options(const struct fatbin_entry *entry);

/* "lto" after -dlto. With line information, the names of the files that it was made from. Or "". */
const char *fatbin_entry_name(const struct fatbin_entry *entry);

/* The cubin or PTX text, unpacked into the scratch if it is compressed. */
const char *fatbin_entry_code(const struct fatbin_entry *entry, struct scratch *scratch,
                              struct span *out);

/* Appends the entry that the toolkit's fatbinary would make of a linked cubin, uncompressed. */
const char *fatbin_add_cubin(struct pieces *entries, struct span cubin, const char *arch,
                             bool debug);

/* The same with `packed`, a zstd frame of the cubin, in its place unless that is empty. */
const char *fatbin_add_packed_cubin(struct pieces *entries, struct span cubin, struct span packed,
                                    const char *arch);

/* Appends an entry of PTX for nvlink, uncompressed. */
void fatbin_add_ptx(struct pieces *entries, struct span text, const char *arch,
                    const char *ptxas_options);

/* Appends the entry with other code in it, which is `packed` with `codec`, and under 4 GiB. */
void fatbin_add_repacked(struct pieces *entries, const struct fatbin_entry *entry, enum codec codec,
                         struct span packed, uint64_t unpacked_size);

/* A fat binary around finished entries. */
struct pieces fatbin_build(const struct pieces *entries);
