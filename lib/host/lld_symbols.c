/*
 * Given the same objects and libraries in the same order, GNU ld and lld agree on what the ELF
 * specification settles: a strong definition beats a weak one, an object's beats a library's, and
 * of equals the first wins. They disagree on much else. For example, GNU ld runs the functions in
 * a .ctors section and warns of a call to gets(), and lld does neither.
 *
 * So this file accepts only the sections and the meetings of symbols that it knows to be settled,
 * and records a doubt about any other. It need not look for what lld refuses, such as a symbol
 * defined twice or a text relocation, because GNU ld runs whenever lld fails.
 */
#include "host/lld_symbols.h"

#include "base/path.h"
#include "binary/elf_versions.h"

/* How their names start. The last few are those of device code, which no linker treats apart. */
static const char *const plain_sections[] = {
	".text",
	".rela",
	".group",
	".rodata",
	".data",
	".bss",
	".debug",
	".eh_frame",
	".gcc_except_table",
	".comment",
	".symtab",
	".strtab",
	".shstrtab",
	".llvm_addrsig",
	".ldata",
	".lbss",
	".lrodata",
	".tdata",
	".tbss",
	".stapsdt",
	".tm_clone_table",
	".gnu.build.attributes",
	".gnu_debuglink",
	".gnu.offload_funcs",
	".gnu.offload_vars",
	".nv",
	".cask",
	".hip",
	".rdcwrap",
};

/* Each linker defines these by itself, and they mean the same. */
#define LINKERS_OWN "_GLOBAL_OFFSET_TABLE_ _DYNAMIC __ehdr_start"

/* These depend on the order of sections, or only one linker defines them. */
#define LAYOUT_SYMBOLS                                                               \
	"end _end etext _etext __etext edata _edata __bss_start __executable_start " \
	"__tdata_start __dso_handle __GNU_EH_FRAME_HDR"

void ld_doubt(struct ld_symbols *symbols, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!symbols->doubt)
		symbols->doubt = str_vformat(format, args);
	va_end(args);
}

static struct ld_symbol *new_symbol(struct ld_symbols *symbols, const char *name,
                                    const char *version)
{
	struct ld_symbol *symbol = NEW(struct ld_symbol);

	symbol->name = name;
	symbol->version = version;
	vec_push(&symbols->all, symbol);
	return symbol;
}

struct ld_symbol *ld_symbol(struct ld_symbols *symbols, const char *name)
{
	void **slot = map_slot(&symbols->by_name, name);

	if (!*slot)
		*slot = new_symbol(symbols, name, NULL);
	return *slot;
}

static struct ld_symbol *version_of(struct ld_symbols *symbols, struct ld_symbol *symbol,
                                    const char *version)
{
	for (; !str_equal(symbol->version, version); symbol = symbol->next_version)
		if (!symbol->next_version)
			symbol->next_version = new_symbol(symbols, symbol->name, version);
	return symbol;
}

static void want(struct ld_symbols *symbols, struct ld_symbol *symbol)
{
	if (!symbol->wanted && !symbol->definition)
		vec_push(&symbols->wanted, symbol);
	symbol->wanted = true;
}

void ld_add_root(struct ld_symbols *symbols, const char *name)
{
	struct ld_symbol *symbol = ld_symbol(symbols, name);

	symbol->must_be_own = true;
	want(symbols, symbol);
}

static void define(struct ld_symbols *symbols, struct ld_symbol *symbol, enum ld_definition where,
                   uint8_t type)
{
	type = type == STT_GNU_IFUNC ? STT_FUNC : type;
	if (symbol->definition &&
	    (type != symbol->type ||
	     (where == LD_DEFINED_AS_COMMON) != (symbol->definition == LD_DEFINED_AS_COMMON)))
		ld_doubt(symbols, "%s has definitions of different kinds", symbol->name);
	if (!symbol->definition && where == LD_DEFINED_AS_COMMON)
		vec_push(&symbols->wanted, symbol);
	if (where > symbol->definition)
		symbol->definition = where;
	symbol->type = type;
}

/* GNU ld refuses a symbol that is thread-local in one file and not in another. */
static void mention(struct ld_symbols *symbols, struct ld_symbol *symbol, uint8_t type)
{
	if ((symbol->in_object || symbol->in_library) && symbol->thread_local != (type == STT_TLS))
		ld_doubt(symbols, "%s is thread-local in only some files", symbol->name);
	symbol->thread_local = type == STT_TLS;
}

/* GNU ld sorts .init_array.101 after .init_array.00101, where lld keeps the order of the files. */
static bool is_plain_priority(struct ld_symbols *symbols, const char *digits)
{
	uint64_t priority;

	if (!str_to_number(digits, &priority) || priority > UINT16_MAX)
		return false;

	const char *key = digits + strspn(digits, "0");

	return map_add(&symbols->priorities, key, digits) ||
	       str_equal(map_get(&symbols->priorities, key), digits);
}

static bool is_plain_section(struct ld_symbols *symbols, const char *file,
                             const struct elf_section *section)
{
	const char *name = section->name, *rest;
	uint64_t flags = section->header.sh_flags;

	if ((flags & SHF_WRITE) && (flags & SHF_EXECINSTR))
		return false;
	for (size_t i = 0; i < COUNT(plain_sections); i++)
		if (str_after(name, plain_sections[i]))
			return true;
	if ((rest = str_after(name, ".init_array.")) || (rest = str_after(name, ".fini_array.")))
		return is_plain_priority(symbols, rest);

	/* These are pieces of one function, and lld fills a gap between them with traps. */
	if (str_among(name, ".init .fini"))
		return str_among(path_base(file), "crti.o crtn.o");
	return name[0] != '.' || section->header.sh_type == SHT_NOTE ||
	       str_among(name, ".init_array .fini_array .preinit_array .note.GNU-stack");
}

/* Marks the sections of a COMDAT group that an earlier object has brought. */
static void discard_repeated_group(struct ld_symbols *symbols, const struct elf *elf,
                                   const struct elf_symbols *table, const struct elf_section *group,
                                   bool *discarded)
{
	struct elf_symbol signature = elf_symbol(table, group->header.sh_info);
	uint32_t word = 0;

	if (signature.type == STT_SECTION)
		signature.name = elf_section(elf, signature.section).name;
	span_read(group->data, 0, &word, sizeof(word));
	if (!(word & GRP_COMDAT) || map_add(&symbols->groups, signature.name, ""))
		return;
	for (size_t at = sizeof(word); span_read(group->data, at, &word, sizeof(word));
	     at += sizeof(word))
		if (word < elf->section_count)
			discarded[word] = true;
}

/* What --wrap makes of a reference. */
static const char *redirected(const struct ld_symbols *symbols, const char *name)
{
	const char *real = str_after(name, "__real_");

	if (real && map_get(&symbols->wrapped, real))
		return real;
	return map_get(&symbols->wrapped, name) ? str_format("__wrap_%s", name) : name;
}

static struct ld_symbol *add_object_symbol(struct ld_symbols *symbols, struct elf_symbol entry)
{
	if (entry.section == SHN_UNDEF && symbols->wrapped.entries)
		entry.name = redirected(symbols, entry.name);

	const char *at = strchr(entry.name, '@');
	const char *name = at ? str_copy(entry.name, (size_t)(at - entry.name)) : entry.name;
	struct ld_symbol *symbol =
		version_of(symbols, ld_symbol(symbols, name), at ? at + 1 : NULL);
	unsigned visibility = ELF64_ST_VISIBILITY(entry.other);

	mention(symbols, symbol, entry.type);
	symbol->in_object = true;
	symbol->hidden |= visibility == STV_HIDDEN || visibility == STV_INTERNAL;
	if (entry.section == SHN_UNDEF) {
		symbol->must_be_own |= visibility != STV_DEFAULT;
		if (symbol->must_be_own && symbol->definition == LD_DEFINED_IN_LIBRARY)
			ld_doubt(symbols, "%s is both hidden and in a shared library", entry.name);
		if (entry.binding != STB_WEAK) {
			symbol->wanted_by_object = true;
			want(symbols, symbol);
		}
	} else if (at || entry.type == STT_GNU_IFUNC ||
	           (entry.section > UINT32_MAX - UINT16_MAX && entry.section != ELF_COMMON)) {
		ld_doubt(symbols, "%s is versioned, indirect or absolute", entry.name);
	} else {
		define(symbols, symbol,
		       entry.section == ELF_COMMON ? LD_DEFINED_AS_COMMON : LD_DEFINED_IN_OBJECT,
		       entry.type);
	}
	return symbol;
}

static bool is_direct(uint32_t relocation, uint64_t section_flags)
{
	switch (relocation) {
	case R_X86_64_64:
		return !(section_flags & SHF_WRITE);
	case R_X86_64_PLT32:
	case R_X86_64_GOTPCREL:
	case R_X86_64_GOTPCRELX:
	case R_X86_64_REX_GOTPCRELX:
	case R_X86_64_TLSGD:
	case R_X86_64_GOTTPOFF:
		return false;
	default:
		return true;
	}
}

static void mark_direct(const struct elf *elf, struct ld_symbol **by_index, size_t count)
{
	Elf64_Rela relocation;

	for (size_t i = 1; i < elf->section_count; i++) {
		struct elf_section list = elf_section(elf, i);
		uint64_t flags = list.header.sh_type == SHT_RELA
		                         ? elf_section(elf, list.header.sh_info).header.sh_flags
		                         : 0;

		for (size_t j = 0; (flags & SHF_ALLOC) && elf_relocation(&list, j, &relocation);
		     j++) {
			size_t index = ELF64_R_SYM(relocation.r_info);

			if (index < count && by_index[index] &&
			    is_direct(ELF64_R_TYPE(relocation.r_info), flags))
				by_index[index]->direct = true;
		}
	}
}

void ld_add_object(struct ld_symbols *symbols, const char *name, struct span bytes)
{
	struct elf elf;
	struct elf_section stack;

	if (elf_parse(bytes, &elf) || elf.header.e_type != ET_REL ||
	    elf.header.e_machine != EM_X86_64) {
		ld_doubt(symbols, "%s is not an x86-64 object", name);
		return;
	}
	if (!symbols->no_executable_stack &&
	    (!elf_find(&elf, ".note.GNU-stack", &stack) || (stack.header.sh_flags & SHF_EXECINSTR)))
		ld_doubt(symbols, "%s needs an executable stack", name);

	struct elf_symbols table = elf_symbols(&elf, SHT_SYMTAB);
	struct ld_symbol **by_index = arena_array(table.count, sizeof(struct ld_symbol *));
	bool *discarded = arena_array(elf.section_count, sizeof(bool));

	for (size_t i = 1; i < elf.section_count; i++) {
		struct elf_section section = elf_section(&elf, i);

		if (!is_plain_section(symbols, name, &section))
			ld_doubt(symbols, "%s has a section %s", name, section.name);
		if (section.header.sh_type == SHT_GROUP)
			discard_repeated_group(symbols, &elf, &table, &section, discarded);
	}
	for (size_t i = table.first_global; i < table.count; i++) {
		struct elf_symbol entry = elf_symbol(&table, i);

		if (entry.section < elf.section_count && discarded[entry.section] &&
		    ld_symbol(symbols, entry.name)->definition != LD_DEFINED_IN_OBJECT)
			ld_doubt(symbols, "only some copies of a group define %s", entry.name);
		by_index[i] = add_object_symbol(symbols, entry);
	}
	mark_direct(&elf, by_index, table.count);
}

/* A definition under the default version answers to the plain name too. */
static bool answers_to(const struct elf_symbol *entry, struct elf_version version,
                       const struct ld_symbol *symbol)
{
	return str_equal(symbol->version, version.name) ||
	       (!symbol->version && entry->section != SHN_UNDEF && !version.hidden);
}

static void add_library_symbol(struct ld_symbols *symbols, struct ld_symbol *symbol,
                               const struct elf_symbol *entry, bool indirect)
{
	bool defines = entry->section != SHN_UNDEF;
	bool newly_exported = symbol->definition > LD_DEFINED_IN_LIBRARY && !symbol->hidden &&
	                      !symbol->in_library;

	if (indirect && (newly_exported || (defines && symbol->in_object && !symbol->definition)))
		ld_doubt(symbols,
		         "the program shares %s with a library that is not linked directly",
		         symbol->name);
	mention(symbols, symbol, entry->type);
	symbol->in_library = true;
	if (defines) {
		define(symbols, symbol, LD_DEFINED_IN_LIBRARY, entry->type);
	} else if (entry->binding != STB_WEAK) {
		symbol->wanted_by_library = true;
		want(symbols, symbol);
	}
}

void ld_add_library(struct ld_symbols *symbols, const struct elf *library, bool indirect)
{
	struct elf_symbols table = elf_symbols(library, SHT_DYNSYM);
	struct elf_versions versions = elf_versions(library);
	const char *rest;

	for (size_t i = 1; i < library->section_count; i++)
		if ((rest = str_after(elf_section(library, i).name, ".gnu.warning")))
			args_add(&symbols->warned, rest + (*rest == '.'));
	for (size_t i = table.first_global; i < table.count; i++) {
		struct elf_symbol entry = elf_symbol(&table, i);
		struct elf_version version = elf_version(&versions, i);
		struct ld_symbol *plain = ld_symbol(symbols, entry.name);

		if (version.name)
			add_library_symbol(symbols, version_of(symbols, plain, version.name),
			                   &entry, indirect);
		if (answers_to(&entry, version, plain))
			add_library_symbol(symbols, plain, &entry, indirect);
	}
}

bool ld_needs_library(struct ld_symbols *symbols, const struct elf *library, bool listed)
{
	struct elf_symbols table = elf_symbols(library, SHT_DYNSYM);
	struct elf_versions versions = elf_versions(library);
	bool needed = false;

	for (size_t i = table.first_global; i < table.count; i++) {
		struct elf_symbol entry = elf_symbol(&table, i);
		const struct ld_symbol *symbol =
			entry.section != SHN_UNDEF ? map_get(&symbols->by_name, entry.name) : NULL;

		for (; symbol; symbol = symbol->next_version) {
			if (!answers_to(&entry, elf_version(&versions, i), symbol))
				continue;
			if (symbol->definition == LD_DEFINED_AS_COMMON ||
			    (symbol->must_be_own && !symbol->definition))
				ld_doubt(symbols, "a shared library also defines %s", symbol->name);
			needed |= !symbol->definition && (symbol->wanted_by_object ||
			                                  (symbol->wanted_by_library && !listed));
		}
	}
	return needed;
}

static bool is_linkers_own(const char *name)
{
	return str_among(name, LINKERS_OWN) || str_after(name, "__start_") ||
	       str_after(name, "__stop_") ||
	       (str_after(name, "__") &&
	        (str_ends(name, "_array_start") || str_ends(name, "_array_end")));
}

/* What is unsettled about a symbol that no object defines, or NULL. */
static const char *foreign_fault(const struct ld_symbols *symbols, const struct ld_symbol *symbol)
{
	bool copied = symbol->definition && symbol->type == STT_OBJECT && !symbols->shared;

	if (symbol->wanted_by_library && !symbol->definition && symbols->checks_libraries)
		return "is undefined in a shared library";
	if ((!symbol->in_object && !symbol->must_be_own) || is_linkers_own(symbol->name))
		return NULL;
	if (str_among(symbol->name, LAYOUT_SYMBOLS))
		return "depends on the linker's layout";
	if (symbol->must_be_own ||
	    (!symbol->definition && ((symbol->wanted && !symbols->shared) || symbol->version)))
		return "is undefined";
	if (symbol->definition && symbol->type == STT_NOTYPE)
		return "has no type";
	if (symbol->direct && (symbols->shared || symbols->pie) && !copied)
		return "is reached by code that is not position-independent";
	return NULL;
}

void ld_check_symbols(struct ld_symbols *symbols)
{
	struct map warned = { 0 };

	vec_each (name, &symbols->warned)
		map_add(&warned, name, name);
	if (map_get(&warned, ""))
		ld_doubt(symbols, "a shared library has a link warning");
	vec_each (symbol, &symbols->all) {
		const char *fault = NULL;

		if (!symbol->in_object && !symbol->wanted)
			continue;
		if (map_get(&warned, symbol->name))
			fault = "has a link warning";
		else if (map_get(&symbols->wrapped, symbol->name) &&
		         (!symbol->definition || symbol->wanted_by_library))
			fault = "is wrapped, and is undefined here or in a shared library";
		else if (symbol->definition <= LD_DEFINED_IN_LIBRARY)
			fault = foreign_fault(symbols, symbol);
		else if (symbol->hidden && symbol->wanted_by_library)
			fault = "is hidden from a shared library that needs it";
		if (fault)
			ld_doubt(symbols, "%s %s", symbol->name, fault);
	}
}
