/*
 * Each function has a section of its own, so the relocations of that section are what the function
 * refers to. Variables share a few sections, and a relocation there belongs to the variable that
 * lies around it.
 *
 * Relocations do not tell a call from an address, and differ by arch. For that there is
 * .nv.callgraph: pairs of 32-bit numbers, in lists that the pair (0, -N) opens.
 */
#include "binary/cubin_symbols.h"

#include "base/hash.h"
#include "binary/elf.h"
#include "binary/places.h"

#define STT_CUDA_OBJECT 13
#define STO_CUDA_MANAGED 0x04
#define STO_CUDA_ENTRY 0x10
#define STO_CUDA_SPACE 0xe0
#define STO_CUDA_SHARED 0x40

/* The relocations for the low half of a kernel's address. */
#define R_CUDA_DESCRIPTOR 62
#define R_CUDA_DESCRIPTOR_BEFORE_SM70 48

#define LITERAL_SECTION ".nv.constant2."
#define CONSTANT_SECTION ".nv.constant3"

enum list {
	LIST_DIRECT_CALLS = -1,
	LIST_ADDRESS_TAKEN = -2, /* every kernel is in it too */
	/* The others are the functions that call indirectly, and those that take an address. */
};

/* An entry of .nv.info starts so. With FORMAT_SIZED, `value` more bytes follow. */
struct attribute {
	uint8_t format, name;
	uint16_t value;
};

enum {
	FORMAT_SIZED = 4,
	ATTRIBUTE_MOST_THREADS = 0x05,
	ATTRIBUTE_EXACT_THREADS = 0x10,
	ATTRIBUTE_PARAMETER_SIZE = 0x19,
	ATTRIBUTE_CLUSTER = 0x3d,
};

struct reader {
	struct elf elf;
	enum gpu_depth depth;
	struct gpu_code *code;
	size_t *functions; /* by section: the symbol whose code it is, or 0 */
	struct places variables;
};

/* An index that is not a section's, such as that of an absolute symbol, gives section 0. */
static struct elf_section section_at(const struct reader *reader, size_t index)
{
	return elf_section(&reader->elf, index < reader->elf.section_count ? index : 0);
}

static bool is_skipped(const struct reader *reader, const struct gpu_symbol *symbol)
{
	return symbol->kind == GPU_KERNEL && reader->depth == GPU_WITHOUT_KERNELS;
}

static enum gpu_kind kind_of(const struct elf_symbol *symbol, const char *section)
{
	bool is_local = symbol->binding == STB_LOCAL;

	/* References that are weak or local are to what nvlink itself defines. */
	if (!symbol->section && symbol->binding != STB_GLOBAL)
		return GPU_OTHER;
	if (symbol->type == STT_FUNC)
		return symbol->other & STO_CUDA_ENTRY ? GPU_KERNEL : GPU_FUNCTION;
	if (symbol->type != STT_OBJECT && symbol->type != STT_CUDA_OBJECT)
		return GPU_OTHER;
	if ((symbol->other & STO_CUDA_SPACE) == STO_CUDA_SHARED)
		return GPU_SHARED;
	if (is_local && str_after(section, LITERAL_SECTION))
		return GPU_LITERAL;

	/* These are a kernel's parameters. */
	if (is_local && (!(symbol->other & STO_CUDA_SPACE) || str_after(section, ".nv.constant0.")))
		return GPU_OTHER;
	return GPU_VARIABLE;
}

static void read_symbol(struct reader *reader, const struct elf_symbol *from)
{
	struct elf_section section = section_at(reader, from->section);
	size_t index = reader->code->symbols.len;
	struct gpu_symbol symbol = {
		.name = "",
		.linkage = !from->section               ? GPU_EXTERN
		           : from->binding == STB_LOCAL ? GPU_LOCAL
		           : from->binding == STB_WEAK  ? GPU_WEAK
		                                        : GPU_STRONG,
		.kind = kind_of(from, section.name),
		.size = from->size,
	};
	struct span bytes;

	if (symbol.kind != GPU_OTHER)
		symbol.name = str_copy(from->name, strlen(from->name));
	else if (from->binding == STB_GLOBAL)
		reader->code->is_incomplete = true; /* a texture reference, for one */
	symbol.is_managed = symbol.kind == GPU_VARIABLE && (from->other & STO_CUDA_MANAGED);

	bool is_code = (symbol.kind == GPU_FUNCTION || symbol.kind == GPU_KERNEL) && section.index;

	if (is_code && reader->functions[section.index])
		vec_push(&symbol.uses, reader->functions[section.index]); /* an alias */
	else if (is_code)
		reader->functions[section.index] = index;
	if (symbol.kind == GPU_VARIABLE && section.index)
		vec_push(&reader->variables, (struct place){ .section = section.index,
		                                             .start = from->value,
		                                             .size = from->size,
		                                             .symbol = index });

	/* .nv.global is all zeros, and claims bytes that the file does not have. */
	if ((is_code || symbol.kind == GPU_VARIABLE) && !is_skipped(reader, &symbol) &&
	    !str_equal(section.name, ".nv.global") &&
	    span_slice(section.data, from->value, from->size, &bytes)) {
		symbol.digest = hash_mix(0, bytes);
		if (!is_code && reader->depth == GPU_WITH_KERNELS)
			gpu_add_to_value(&symbol, 0, bytes);
	}
	vec_push(&reader->code->symbols, symbol);
}

/* Up to CUDA 12.0, the call graph may not show this. A kernel's return addresses do not count. */
static bool takes_kernel_address(const struct gpu_symbol *user, const struct gpu_symbol *target,
                                 uint64_t type)
{
	return target->kind == GPU_KERNEL && (target != user || type == R_CUDA_DESCRIPTOR ||
	                                      type == R_CUDA_DESCRIPTOR_BEFORE_SM70);
}

static void add_use(struct reader *reader, size_t owner, const Elf64_Rela *entry, bool in_data)
{
	struct gpu_code *code = reader->code;
	size_t used = ELF64_R_SYM(entry->r_info);
	struct gpu_symbol *user = &code->symbols.items[owner], *target = &code->symbols.items[used];

	target->is_used = true;
	code->uses_pointers |= (in_data && target->kind == GPU_FUNCTION) ||
	                       takes_kernel_address(user, target, ELF64_R_TYPE(entry->r_info));
	if (is_skipped(reader, user))
		return;
	code->is_incomplete |= target->kind == GPU_OTHER && target->linkage == GPU_LOCAL;
	user->digest = hash_mix(user->digest, span_of(&entry->r_addend, sizeof(entry->r_addend)));
	if (used != owner)
		vec_push(&user->uses, used);
}

static void read_relocations(struct reader *reader, const struct elf_section *table)
{
	struct elf_section section = section_at(reader, table->header.sh_info);
	size_t step = table->header.sh_type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
	bool is_data = str_after(section.name, ".nv.global") ||
	               (str_after(section.name, ".nv.constant") &&
	                !str_after(section.name, LITERAL_SECTION));
	Elf64_Rela entry = { 0 };

	if (!is_data && !reader->functions[section.index])
		return;
	for (uint64_t at = 0; span_read(table->data, at, &entry, step); at += step) {
		size_t owner = reader->functions[section.index], used = ELF64_R_SYM(entry.r_info);
		const struct place *variable =
			owner ? NULL
			      : places_find(&reader->variables, section.index, entry.r_offset);

		if ((!owner && !variable) || used >= reader->code->symbols.len) {
			reader->code->is_incomplete = true;
			continue;
		}
		add_use(reader, variable ? variable->symbol : owner, &entry, is_data);
		if (variable && reader->depth == GPU_WITH_KERNELS)
			vec_push(&reader->code->symbols.items[variable->symbol].pointers,
			         (struct gpu_pointer){ .offset = entry.r_offset - variable->start,
			                               .target = used,
			                               .addend = (uint64_t)entry.r_addend });
	}
}

static void read_call_graph(struct gpu_code *code, struct span graph)
{
	int32_t pair[2], list = 0;

	for (uint64_t at = 0; span_read(graph, at, pair, sizeof(pair)); at += sizeof(pair)) {
		uint32_t first = (uint32_t)pair[0];

		if (!first && pair[1] < 0)
			list = pair[1];
		else if (list != LIST_DIRECT_CALLS)
			code->uses_pointers |= list != LIST_ADDRESS_TAKEN ||
			                       first >= code->symbols.len ||
			                       code->symbols.items[first].kind != GPU_KERNEL;
	}
}

/* The symbol whose code a section of literals or attributes goes with, or NULL. */
static struct gpu_symbol *function_for(const struct reader *reader,
                                       const struct elf_section *section)
{
	size_t index = reader->functions[section_at(reader, section->header.sh_info).index];
	struct gpu_symbol *function = index ? &reader->code->symbols.items[index] : NULL;

	return function && !is_skipped(reader, function) ? function : NULL;
}

/* Those of a kernel's attributes that limit its launches. Others hold the indexes of symbols. */
static void read_attributes(struct gpu_symbol *kernel, struct span attributes)
{
	struct attribute head;
	struct span whole;

	for (uint64_t at = 0;
	     span_read(attributes, at, &head, sizeof(head)) &&
	     span_slice(attributes, at,
	                sizeof(head) + (head.format == FORMAT_SIZED ? head.value : 0), &whole);
	     at += whole.size)
		if (head.name == ATTRIBUTE_MOST_THREADS || head.name == ATTRIBUTE_EXACT_THREADS ||
		    head.name == ATTRIBUTE_PARAMETER_SIZE || head.name == ATTRIBUTE_CLUSTER)
			kernel->digest = hash_mix(kernel->digest, whole);
}

static void read_sections(struct reader *reader)
{
	struct gpu_code *code = reader->code;
	bool has_code = false, has_call_graph = false;

	for (size_t i = 1; i < reader->elf.section_count; i++) {
		struct elf_section section = elf_section(&reader->elf, i);

		if (section.header.sh_type == SHT_REL || section.header.sh_type == SHT_RELA) {
			read_relocations(reader, &section);
		} else if (str_after(section.name, ".text.")) {
			has_code = true;
		} else if (str_after(section.name, LITERAL_SECTION)) {
			struct gpu_symbol *owner = function_for(reader, &section);

			if (owner)
				owner->digest = hash_mix(owner->digest, section.data);
		} else if (str_after(section.name, ".nv.info.")) {
			struct gpu_symbol *owner = function_for(reader, &section);

			if (owner && owner->kind == GPU_KERNEL)
				read_attributes(owner, section.data);
		} else if (str_equal(section.name, CONSTANT_SECTION)) {
			code->constant_bytes = section.header.sh_size;
		} else if (str_equal(section.name, ".nv.callgraph")) {
			has_call_graph = true;
			read_call_graph(code, section.data);
		}
	}
	code->is_incomplete |= has_code && !has_call_graph;
}

const char *cubin_symbols(struct span bytes, enum gpu_depth depth, struct gpu_code *out)
{
	struct reader reader = { .code = out, .depth = depth };
	const char *fault = elf_parse(bytes, &reader.elf);

	*out = (struct gpu_code){ 0 };
	if (fault)
		return fault;

	struct elf_symbols table = elf_symbols(&reader.elf, SHT_SYMTAB);

	reader.functions = arena_array(reader.elf.section_count + 1, sizeof(size_t));
	for (size_t i = 0; i < table.count; i++) {
		struct elf_symbol symbol = elf_symbol(&table, i);

		read_symbol(&reader, &symbol);
	}
	places_sort(&reader.variables);
	read_sections(&reader);
	return NULL;
}
