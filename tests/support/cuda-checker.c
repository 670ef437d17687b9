/* Shows what a program registers with the CUDA runtime, on a machine with no GPU.
 *
 * This is an LD_AUDIT library. As each file is mapped, before any constructor runs, the checker
 * overwrites the start of the runtime's __cudaRegister* functions with a jump to its own. So it
 * sees the static and the shared runtime alike, in the very file that the linker wrote. It shares
 * no code with rdcwrap, and trusts its input. It appends to the file $CHECKER_REPORT:
 *
 *   image FILE linked|whole-program ARCHS      each fat binary, followed by its
 *   module ARCHS                               relocatable copies, for a link at run time,
 *   kernel NAME ARCHS                          kernels and variables, with the archs that have them
 *   variable NAME ARCHS
 *   again FILE linked|whole-program ARCHS      what follows belongs to an earlier image
 *   problem: ...
 *   end
 *
 * The program stops at main() unless $CHECKER_RUN is set. $CHECKER_DETAIL adds a `which` line that
 * tells images apart, each entry's header, and a digest of each section of its code. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "cuda-fatbin.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* The toolkit's __fatBinC_Wrapper_t. Version 2 is the result of a device link. */
struct wrapper {
	int magic, version;
	const uint8_t *fatbin;
	const uint8_t *const *modules;
};

struct image {
	struct entry *entries;
	const char *file;
	bool linked, lto, ended;
	struct image *next;
};

struct name {
	const char *text;
	const void *host; /* a variable's host symbol */
	struct name *next;
};

static FILE *report;
static struct image *images;
static const struct image *last_named;
static struct name *compiled_kernels, *registered_kernels, *registered_variables;

static void remember(struct name **list, const char *text, size_t length)
{
	struct name *name = malloc(sizeof(*name));

	*name = (struct name){ .text = strndup(text, length), .next = *list };
	*list = name;
}

/* Ends a line with the archs of the entries: all of them, or those that define a symbol. */
static void print_archs(const struct entry *entries, const char *symbol)
{
	const char *separator = " ";

	for (const struct entry *e = entries; e; e = e->next) {
		if (!symbol || entry_defines(e, symbol)) {
			fprintf(report, "%s%s", separator, e->arch);
			separator = ",";
		}
	}
	fputs(*separator == ',' ? "\n" : " none\n", report);
}

static uint64_t digest(const uint8_t *data, size_t size)
{
	uint64_t hash = 0xcbf29ce484222325;

	while (size--)
		hash = (hash ^ *data++) * 0x100000001b3;
	return hash;
}

static void print_hex(const void *data, size_t size)
{
	for (const uint8_t *byte = data; size--; byte++)
		fprintf(report, "%02x", *byte);
}

/* Without the sizes, which change with the options that nvlink records, and without the list of
 * input files that debugging code is labelled with. */
static void print_header(const struct entry *e)
{
	const uint8_t *start = (const uint8_t *)e->header;
	struct entry_header header = *e->header;
	size_t rest = header.name_size ? 0 : header.header_size - sizeof(header);

	while (rest && !start[sizeof(header) + rest - 1])
		rest--; /* CUDA 12.4 pads it */
	header.payload_size = header.compressed_size = header.plain_size = 0;
	header.header_size = header.name_offset = header.name_size = 0;
	fprintf(report, "header %s ", e->arch);
	print_hex(&header, sizeof(header));
	print_hex(start + sizeof(header), rest);
	fputc('\n', report);
}

static void print_detail(const struct entry *e)
{
	print_header(e);
	if (e->header->kind != ENTRY_ELF) {
		fprintf(report, "text %s %016lx\n", e->arch, digest(e->code, e->size));
		return;
	}
	for (const Elf64_Shdr *s = elf_sections(e->code); s < elf_sections_end(e->code); s++) {
		/* Shared and uninitialised memory has a size, but no bytes in the file. */
		const char *name = elf_section_name(e->code, s);
		bool stored = s->sh_type != SHT_NOBITS && !strstr(name, ".nv.shared") &&
		              s->sh_offset + s->sh_size <= e->size;

		fprintf(report, "section %s %s %lu %016lx\n", e->arch, name, s->sh_size,
		        digest(e->code + s->sh_offset, stored ? s->sh_size : 0));
	}
}

static void name_image(const char *word, const struct image *image)
{
	fprintf(report, "%s %s %s", word, image->file, image->linked ? "linked" : "whole-program");
	print_archs(image->entries, NULL);
	if (getenv("CHECKER_DETAIL"))
		fprintf(report, "which %p\n", (const void *)image);
	last_named = image;
}

static struct image *register_image(const struct wrapper *wrapper)
{
	struct image *image = malloc(sizeof(*image));
	Dl_info caller = { .dli_fname = "?" };

	dladdr(__builtin_return_address(0), &caller);
	*image = (struct image){
		.entries = fatbin_entries(wrapper->fatbin),
		.file = strdup(basename(caller.dli_fname)),
		.linked = wrapper->version == 2,
		.next = images,
	};
	images = image;

	name_image("image", image);
	if (!image->entries)
		fprintf(report, "problem: an image in %s holds no code\n", image->file);
	for (size_t i = 0; image->linked && wrapper->modules && wrapper->modules[i]; i++) {
		const struct entry *module = fatbin_entries(wrapper->modules[i]);

		fputs("module", report);
		print_archs(module, NULL);
		for (const struct entry *e = module; e; e = e->next)
			image->lto |= e->header->kind == ENTRY_LTO;
	}
	if (getenv("CHECKER_DETAIL"))
		for (const struct entry *e = image->entries; e; e = e->next)
			print_detail(e);
	return image;
}

static void register_end(struct image *image)
{
	image->ended = true;
}

static void look_up(const struct image *image, const char *kind, const char *name, bool required)
{
	if (image != last_named)
		name_image("again", image);
	fprintf(report, "%s %s", kind, name);
	print_archs(image->entries, name);
	for (const struct entry *e = image->entries; e; e = e->next)
		if (required && e->header->kind != ENTRY_LTO && !entry_defines(e, name))
			fprintf(report, "problem: %s %s is missing from %s\n", kind, name, e->arch);
}

static void register_kernel(const struct image *image, void *host, void *device, const char *name)
{
	(void)host, (void)device;
	remember(&registered_kernels, name, strlen(name));
	look_up(image, "kernel", name, true);
}

static void register_variable(const struct image *image, void *host, void *device, const char *name)
{
	(void)device;

	/* An inline constant has one host symbol, and a static copy in each module. */
	for (const struct name *v = registered_variables; v; v = v->next)
		if (v->host == host && strcmp(v->text, name) != 0 && !strstr(name, "__nv_static_"))
			fprintf(report, "problem: %s and %s have one host symbol\n", v->text, name);
	remember(&registered_variables, name, strlen(name));
	registered_variables->host = host;

	/* LTO folds away a variable that the host never names, under nvcc too. */
	look_up(image, "variable", name, !image->lto);
}

static int do_nothing(void)
{
	return 1;
}

/* A stub spells its kernel mangled, even one that is extern "C", and without the prefix that a
 * static one is registered under. */
static bool is_registered(const char *mangled)
{
	char *plain;
	size_t length = strtoul(mangled + strlen("_Z"), &plain, 10);

	for (const struct name *k = registered_kernels; k; k = k->next)
		if (strstr(k->text, mangled) ||
		    (strlen(k->text) == length && strncmp(k->text, plain, length) == 0))
			return true;
	return false;
}

__attribute__((destructor)) static void finish(void)
{
	for (const struct image *image = images; image; image = image->next)
		if (!image->ended)
			fprintf(report, "problem: an image in %s was never completed\n",
			        image->file);
	for (const struct name *k = compiled_kernels; k; k = k->next)
		if (!is_registered(k->text))
			fprintf(report, "problem: kernel %s is never registered\n", k->text);
	fputs("end\n", report);
}

static void stop_at_main(void)
{
	finish();
	_exit(0);
}

typedef void (*function)(void);

static const struct {
	const char *name;
	function replacement;
} hooks[] = {
	{ "__cudaRegisterFatBinary", (function)register_image },
	{ "__cudaRegisterFatBinaryEnd", (function)register_end },
	{ "__cudaRegisterFunction", (function)register_kernel },
	{ "__cudaRegisterVar", (function)register_variable },
	{ "__cudaRegisterManagedVar", (function)register_variable },
	/* These would be handed one of the checker's images. */
	{ "__cudaRegisterHostVar", (function)do_nothing },
	{ "__cudaRegisterUnifiedTable", (function)do_nothing },
	{ "__cudaInitModule", (function)do_nothing },
	{ "__cudaUnregisterFatBinary", (function)do_nothing },
};

static void redirect(const struct link_map *map, const Elf64_Sym *symbol, function target)
{
#if defined(__x86_64__)
	static const uint8_t jump[] = { 0xff, 0x25, 0, 0, 0, 0 }; /* jmp *0(%rip) */
#elif defined(__aarch64__)
	static const uint32_t jump[] = { 0x58000050, 0xd61f0200 }; /* ldr x16, .+8; br x16 */
#endif
	char *code = (char *)(map->l_addr + symbol->st_value);
	char *page = code - (uintptr_t)code % (size_t)getpagesize();
	char *end = code + sizeof(jump) + sizeof(target);

	/* A main() too short for the jump does nothing that needs stopping. */
	if (end > code + symbol->st_size)
		return;
	if (mprotect(page, (size_t)(end - page), PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
		abort();
	memcpy(code, jump, sizeof(jump));
	memcpy(code + sizeof(jump), &target, sizeof(target));
	__builtin___clear_cache(code, end);
}

/* The host side of kernel _Z1kPi is a function named __device_stub__Z1kPi, itself mangled. */
static void note_kernel_stub(const char *symbol)
{
	static const char prefix[] = "__device_stub_";
	char *name;
	size_t length;

	if (strncmp(symbol, "_Z", 2) != 0)
		return;
	length = strtoul(symbol + 2, &name, 10);
	if (strncmp(name, prefix, strlen(prefix)) == 0)
		remember(&compiled_kernels, name + strlen(prefix), length - strlen(prefix));
}

static void hook_functions(const struct link_map *map, const uint8_t *elf)
{
	struct symbols table = elf_symbols(elf);
	bool stop = !*map->l_name && !getenv("CHECKER_RUN");

	for (const Elf64_Sym *s = table.first; s < table.end; s++) {
		const char *name = table.names + s->st_name;

		if (s->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(s->st_info) != STT_FUNC)
			continue;
		note_kernel_stub(name);
		if (stop && strcmp(name, "main") == 0)
			redirect(map, s, stop_at_main);
		for (size_t i = 0; i < sizeof(hooks) / sizeof(*hooks); i++)
			if (strcmp(name, hooks[i].name) == 0)
				redirect(map, s, hooks[i].replacement);
	}
}

unsigned la_version(unsigned version)
{
	const char *path = getenv("CHECKER_REPORT");

	report = fopen(path ? path : "/dev/stderr", "ae");
	if (!report)
		abort();
	setlinebuf(report);
	return version;
}

unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie)
{
	int fd = open(*map->l_name ? map->l_name : "/proc/self/exe", O_RDONLY);
	size_t size;
	uint8_t *elf;

	(void)lmid, (void)cookie;
	if (fd < 0) /* the vDSO */
		return 0;
	size = (size_t)lseek(fd, 0, SEEK_END);
	elf = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (elf == MAP_FAILED)
		abort();
	hook_functions(map, elf);
	munmap(elf, size);
	close(fd);
	return 0;
}
