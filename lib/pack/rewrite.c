/*
 * An object's wrappers point into its sections of fat binaries, where some are to move and some to
 * stay. Each that moves gets a stub, which tells the loader its number:
 *
 *	before: wrapper -> fat binary     the constructor calls the runtime's registrar
 *	after:  wrapper -> stub           the constructor calls the loader
 *
 * The sections are filled again with what stays, shrunk or not, and the symbols and relocations
 * that led into them are mended. New symbols are hidden rather than local, which spares the writer
 * renumbering.
 */
#include "pack/rewrite.h"

#include "pack/source.h"

/* Where a fat binary has gone: to a stub, or to another offset in its section. */
struct place {
	const struct elf_symbol *stub;
	uint64_t offset;
};

struct rewriter {
	const struct source *source;
	struct elf_writer writer;
	struct out_section *stubs, *groups;
	struct place *places; /* for each of the source's fat binaries */
};

static struct place *place_of(const struct rewriter *rewriter, const struct fat *fat)
{
	return &rewriter->places[fat->position];
}

/* Weak, since an object with no strong symbols may be named twice on a line. */
static struct elf_symbol *label(struct rewriter *rewriter, const struct fat *fat, const char *kind,
                                const struct out_section *section)
{
	struct elf_symbol *symbol =
		elf_writer_symbol(&rewriter->writer, str_format("rdcwrap_%s_%u", kind, fat->number),
	                          STB_WEAK, section);

	symbol->other = STV_HIDDEN;
	return symbol;
}

static void add_stub(struct rewriter *rewriter, const struct fat *fat, struct out_section *section)
{
	struct elf_writer *writer = &rewriter->writer;
	struct split_stub stub = { .tag = { .magic = SPLIT_STUB_MAGIC, .version = SPLIT_VERSION },
		                   .binary = fat->number };
	const struct elf_symbol *groups = NULL, *remnant = NULL;

	if (!rewriter->stubs)
		rewriter->stubs =
			elf_writer_section(writer, SPLIT_STUB_SECTION, SHF_ALLOC | SHF_WRITE,
		                           _Alignof(struct split_stub));

	/* Even a module's go with the images: among modules, ids pair with fat binaries in order.
	 */
	if (fat->groups.size) {
		if (!rewriter->groups)
			rewriter->groups = elf_writer_section(writer, fat->format->image_section,
			                                      SHF_ALLOC, 8);
		pieces_pad(&rewriter->groups->contents, fat->format->alignment);
		groups = label(rewriter, fat, "groups", rewriter->groups);
		pieces_append(&rewriter->groups->contents, &fat->groups);
	}
	if (fat->role == SPLIT_MODULE) {
		remnant = label(rewriter, fat, "remnant", section);
		fat->format->add_header(&section->contents, 0);
	}
	place_of(rewriter, fat)->stub = label(rewriter, fat, "stub", rewriter->stubs);
	pieces_copy(&rewriter->stubs->contents, &stub, offsetof(struct split_stub, groups));
	elf_writer_pointer(writer, rewriter->stubs, groups, 0);
	elf_writer_pointer(writer, rewriter->stubs, remnant, 0);
}

static void refill_sections(struct rewriter *rewriter)
{
	struct out_section *section = NULL;

	vec_each (fat, &rewriter->source->fats) {
		if (!section || section->index != fat->section) {
			section = elf_writer_open_section(&rewriter->writer, fat->section);
			section->contents = (struct pieces){ 0 };
		}
		if (fat->format->chained || !fat->moves)
			pieces_pad(&section->contents, fat->format->alignment);
		if (fat->moves) {
			add_stub(rewriter, fat, section);
		} else {
			place_of(rewriter, fat)->offset = section->contents.size;
			if (fat->shrunk.size)
				pieces_append(&section->contents, &fat->shrunk);
			else
				pieces_add(&section->contents, fat->bytes);
		}
	}
}

/* Wrappers that go by a named symbol follow it. The others count from their section's start. */
static void mend_wrappers(struct rewriter *rewriter, const struct elf_section *relocations)
{
	struct elf_writer *writer = &rewriter->writer;
	Elf64_Rela rela, *copy = NULL;
	uint64_t offset;

	if (!(elf_section(&writer->old, relocations->header.sh_info).header.sh_flags & SHF_ALLOC))
		return;
	for (size_t i = 0; elf_relocation(relocations, i, &rela); i++) {
		const struct fat *fat =
			source_target(rewriter->source, &writer->old_symbols, &rela, &offset);

		if (!fat ||
		    elf_symbol(&writer->old_symbols, ELF64_R_SYM(rela.r_info)).type != STT_SECTION)
			continue;

		const struct place *place = place_of(rewriter, fat);

		if (!copy)
			copy = arena_copy(relocations->data.data, relocations->data.size);
		if (fat->moves)
			copy[i].r_info = ELF64_R_INFO(elf_writer_index(place->stub),
			                              ELF64_R_TYPE(rela.r_info));
		copy[i].r_addend = (int64_t)place->offset;
	}
	if (copy)
		elf_writer_open_section(writer, relocations->index)->contents =
			pieces_of(span_of(copy, relocations->data.size));
}

static void move_symbols(struct rewriter *rewriter)
{
	for (size_t i = 1; i < rewriter->writer.old_symbols.count; i++) {
		struct elf_symbol old = elf_symbol(&rewriter->writer.old_symbols, i);
		const struct fat *fat = source_fat_at(rewriter->source, old.section, old.value);

		if (!fat || old.type == STT_SECTION)
			continue;

		struct elf_symbol *symbol = elf_writer_open_symbol(&rewriter->writer, i);
		const struct place *place = place_of(rewriter, fat);

		symbol->value += place->offset - fat->offset;
		if (fat->shrunk.size) {
			symbol->value = place->offset;
			symbol->size = smaller(symbol->size, fat->shrunk.size);
		}
		if (!fat->moves)
			continue;
		symbol->section = place->stub->section;
		symbol->value = place->stub->value;
		symbol->size = sizeof(struct split_stub);

		/* A stub means nothing to another library's loader, so none may bind to it. */
		symbol->other = symbol->binding == STB_LOCAL ? symbol->other : STV_HIDDEN;
	}
}

struct elf_writer rewrite_fats(const struct source *source)
{
	struct rewriter rewriter = { .source = source,
		                     .writer = elf_writer_edit(&source->elf),
		                     .places =
		                             arena_array(source->fats.len, sizeof(struct place)) };

	refill_sections(&rewriter);
	for (size_t i = 1; i < source->elf.section_count; i++) {
		struct elf_section section = elf_section(&source->elf, i);

		if (section.header.sh_type == SHT_RELA)
			mend_wrappers(&rewriter, &section);
	}
	move_symbols(&rewriter);
	return rewriter.writer;
}

/* Whether a wrapper that the source registers may lead to a stub. */
static bool needs_loader(const struct splitter *split, const struct source *source,
                         const struct fat_format *format)
{
	unsigned moved = split->moved_roles[format->platform];
	bool needs = ((moved & 1U << SPLIT_MODULE) && source->object->links.len) ||
	             ((moved & 1U << SPLIT_LINKED) && format->exported);

	vec_each (fat, &source->fats)
		needs |= fat->moves && fat->format == format;
	return needs && !source->object->file->vendor;
}

static void call_loader(const struct splitter *split, struct elf_writer *writer,
                        const struct fat_format *format)
{
	for (size_t i = writer->old_symbols.first_global; i < writer->old_symbols.count; i++) {
		struct elf_symbol old = elf_symbol(&writer->old_symbols, i);

		if (old.section != SHN_UNDEF)
			continue;
		if (str_equal(old.name, format->registrar))
			elf_writer_redirect(writer, i, format->loader_name);
		else if (split->to_files && format->watched && str_among(old.name, format->watched))
			elf_writer_redirect(writer, i,
			                    str_format(SPLIT_WATCH_PREFIX "%s", old.name));
	}
}

bool rewrite(const struct splitter *split, const struct source *source)
{
	bool moves = false, registers = false;

	vec_each (fat, &source->fats)
		moves |= fat->moves;
	vec_each (format, &split->formats)
		registers |=
			source->registers[format->platform] && needs_loader(split, source, format);
	if (!moves && !registers)
		return true;

	struct elf_writer writer = moves ? rewrite_fats(source) : elf_writer_edit(&source->elf);

	vec_each (format, &split->formats)
		if (needs_loader(split, source, format))
			call_loader(split, &writer, format);
	return edits_finish(split->edits, source->object, &writer);
}
