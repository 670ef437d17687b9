/*
 * One source, compiled in two folders, gives two fat binaries that differ: each private name holds
 * the module's id, and debug information has paths and line numbers. How the code is compressed can
 * differ too. So a digest is of the unpacked code, without those.
 *
 * Anything that is not known to be harmless stays in. A needless change of digest costs a relink,
 * while a missed one would run old code. Libraries store these digests: see runtime/library.h.
 */
#include "cuda/digest.h"

#include "base/hash.h"
#include "binary/fatbin.h"
#include "cuda/arch.h"
#include "cuda/ir.h"
#include "cuda/ir_compile.h"
#include "cuda/module.h"
#include "runtime/library.h"

#include <ctype.h>

struct digester {
	const char *id;
	struct code_digest out;
	struct map serials; /* see add_serial */
	size_t serial_count;
};

static void add_piece(const char *piece, size_t size, void *data)
{
	struct digester *digester = data;

	digester->out.value = hash_mix(digester->out.value, span_of(piece, size));
}

static void add_number(struct digester *digester, uint64_t number)
{
	add_piece((const char *)&number, sizeof(number), digester);
}

static void add_without_id(struct digester *digester, struct span text)
{
	if (text.size && private_names_respell((const char *)text.data, text.size, digester->id, "",
	                                       add_piece, digester))
		digester->out.has_private_names = true;
}

/*
 * nvcc numbers its temporaries through the whole source, host code included, as in NAME$2403. So
 * such a number counts by the order in which the code first has it.
 */
static void add_serial(struct digester *digester, struct span digits)
{
	size_t **serial = (void *)map_slot(&digester->serials, str_copy(digits.data, digits.size));

	if (!*serial) {
		*serial = NEW(size_t);
		**serial = digester->serial_count++;
	}
	add_number(digester, **serial);
}

/* Finds the next run of digits that follows `mark`, from `end` on. Returns false if none does. */
static bool next_digits(struct span text, const char *mark, int (*is_digit)(int), size_t *start,
                        size_t *end)
{
	while ((*start = *end = span_skip_past(text, *end, mark)) < text.size) {
		while (*end < text.size && is_digit(text.data[*end]))
			++*end;
		if (*end > *start)
			return true;
	}
	return false;
}

static void add_nvcc_text(struct digester *digester, struct span text)
{
	size_t done = 0;

	for (size_t start, end = 0; next_digits(text, "$", isdigit, &start, &end); done = end) {
		add_without_id(digester, span_of(text.data + done, start - done));
		add_serial(digester, span_of(text.data + start, end - start));
	}
	add_without_id(digester, span_after(text, done));
}

/* A hash can be anywhere in a line of PTX, and before a suffix, as in NAME_param_0. */
static void add_clang_text(struct digester *digester, struct span text)
{
	size_t done = 0;

	for (size_t start, end = 0; next_digits(text, "__", isxdigit, &start, &end);) {
		if (clang_name_stem((const char *)text.data, end) != start)
			continue;
		add_piece((const char *)text.data + done, start - done, digester);
		digester->out.spelling = hash_mix(0, span_of(text.data + start, end - start));
		digester->out.has_private_names = true;
		done = end;
	}
	add_piece((const char *)text.data + done, text.size - done, digester);
}

static void add_text(struct digester *digester, struct span text)
{
	(cuda_is_clang_id(digester->id) ? add_clang_text : add_nvcc_text)(digester, text);
}

/* ---- Machine code ---- */

static bool is_debug_section(const char *name)
{
	static const char *const holders[] = { ".nv.merc", ".rela", ".rel" };

	for (size_t i = 0; i < COUNT(holders); i++)
		if (str_after(name, holders[i]))
			name = str_after(name, holders[i]);
	return str_after(name, ".debug_") || str_after(name, ".nv_debug");
}

/* These have the tool's command line, or offsets into the names, and repeat what others say. */
static bool is_derived_section(const struct elf_section *section)
{
	return section->header.sh_type == SHT_STRTAB || section->header.sh_type == SHT_SYMTAB ||
	       str_among(section->name,
	                 ".note.nv.tkinfo .nv.callgraph .nv.prototype .nv.merc.symtab");
}

/* These claim bytes that the file does not have. */
static bool is_blank_section(const char *name)
{
	return str_equal(name, ".nv.global") || str_after(name, ".nv.shared") ||
	       str_after(name, ".nv_debug.shared") || str_after(name, ".nv.local");
}

static void add_cubin(struct digester *digester, const struct elf *cubin)
{
	struct elf_symbols table = elf_symbols(cubin, SHT_SYMTAB);

	for (size_t i = 1; i < cubin->section_count; i++) {
		struct elf_section section = elf_section(cubin, i);
		const char *name = section.name, *original = str_after(name, ".nv.merc");

		if (is_debug_section(name) || is_derived_section(&section))
			continue;
		add_text(digester, span_of_str(name));
		add_number(digester, section.header.sh_size);
		add_number(digester, section.header.sh_info);
		add_number(digester, section.header.sh_addralign);
		if (!is_blank_section(original ? original : name))
			add_piece((const char *)section.data.data, section.data.size, digester);
	}
	for (size_t i = 1; i < table.count; i++) {
		struct elf_symbol symbol = elf_symbol(&table, i);

		if (symbol.type == STT_SECTION ||
		    is_debug_section(elf_section(cubin, symbol.section).name))
			continue;
		add_text(digester, span_of_str(symbol.name));
		add_number(digester, symbol.binding | symbol.type << 8 | symbol.other << 16 |
		                             (uint64_t)symbol.section << 32);
		add_number(digester, symbol.value);
		add_number(digester, symbol.size);
		digester->out.defines_symbols |= symbol.section != SHN_UNDEF;
	}
}

/* ---- PTX ---- */

static bool is_directive(struct span line, const char *word)
{
	return span_starts(line, word) && line.size > strlen(word) &&
	       line.data[strlen(word)] <= ' ';
}

static void add_ptx(struct digester *digester, struct span text)
{
	for (size_t at = 0; at < text.size;) {
		while (at < text.size && text.data[at] <= ' ')
			at++;

		size_t start = at;

		at = span_skip_past(text, at, "\n");

		struct span line = span_of(text.data + start, at - start);

		if (is_directive(line, ".section")) {
			at = span_skip_past(text, start, "}");
		} else if (line.size && !span_starts(line, "//") && !is_directive(line, ".loc") &&
		           !is_directive(line, ".file")) {
			add_text(digester, line);
			digester->out.defines_symbols |= !is_directive(line, ".version") &&
			                                 !is_directive(line, ".target") &&
			                                 !is_directive(line, ".address_size");
		}
	}
}

struct code_digest cuda_code_digest(const struct module *module, const struct code *code)
{
	struct digester digester = { .id = module->id };
	struct span bytes;
	struct elf cubin;

	add_text(&digester, span_of_str(code->arch));
	add_number(&digester, code->kind << 1 | code->debug);

	/* What was compiled along with LTO IR says the same, and is quicker to read. */
	if (code->kind == CODE_LTO && !cuda_ir_stands_alone(module, code))
		return digester.out;
	if (code->kind == CODE_LTO && ir_as_ptx(module, code)) {
		add_text(&digester, span_of_str(ir_options(code)));
		code = ir_as_ptx(module, code);
	}

	const struct fatbin_entry *entry = code->detail;

	if (code->kind == CODE_LTO || fatbin_entry_code(entry, scratch_of_thread(), &bytes) ||
	    (code->kind == CODE_MACHINE && elf_parse(bytes, &cubin))) {
		add_piece((const char *)entry->payload.data, entry->payload.size, &digester);
		digester.out.defines_symbols = true;
	} else if (code->kind == CODE_MACHINE) {
		add_cubin(&digester, &cubin);
	} else {
		add_ptx(&digester, bytes);
	}
	return digester.out;
}
