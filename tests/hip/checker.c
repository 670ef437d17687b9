/*
 * A stand-in for the HIP runtime's registration calls, since no test has an AMD GPU.
 *
 * A program with kernels missing still starts, so this looks each registered kernel and variable
 * up in the code object of every arch that $EXPECT_ARCHS names, and checks that each launched
 * kernel was registered. It reports on standard output, and any fault makes the exit status 1.
 * It shares no code with rdcwrap, and trusts its input.
 */
#include <elf.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum {
	MAX_ARCHS = 16,
	MAX_KERNELS = 4096
};

struct image {
	int number, count;
	char *arch[MAX_ARCHS];
	const char *code[MAX_ARCHS];
};

struct wrapper {
	uint32_t magic, version;
	const char *bundle;
};

static struct {
	const void *handle;
	const char *name;
	const struct image *image;
} kernels[MAX_KERNELS];
static int kernel_count, image_count, faults;

__attribute__((format(printf, 1, 2))) static void fault(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fputs("FAULT: ", stdout);
	vprintf(format, args); /* NOLINT(clang-analyzer-valist.Uninitialized) */
	putchar('\n');
	va_end(args);
	faults++;
}

__attribute__((destructor)) static void finish(void)
{
	fflush(stdout);
	if (faults)
		_exit(1);
}

static uint64_t number_at(const char *at, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, at, size);
	return value;
}

static const char *decompress(const char *bundle)
{
	size_t width = number_at(bundle + 4, 2) >= 3 ? 8 : 4;
	size_t total = number_at(bundle + 8, width), size = number_at(bundle + 8 + width, width);
	size_t header = 16 + 2 * width;
	char *plain = malloc(size);

	if (ZSTD_decompress(plain, size, bundle + header, total - header) != size)
		fault("the bundle does not decompress");
	puts("compressed");
	return plain;
}

/* The bytes of a symbol that the code object exports, or NULL. */
static const char *look_up(const char *code, const char *name, const char *suffix)
{
	static const char zeros[8];
	const Elf64_Ehdr *header = (const void *)code;
	const Elf64_Shdr *sections = (const void *)(code + header->e_shoff);

	for (int i = 0; i < header->e_shnum; i++) {
		const Elf64_Sym *symbol = (const void *)(code + sections[i].sh_offset);

		if (sections[i].sh_type != SHT_DYNSYM)
			continue;
		for (size_t n = sections[i].sh_size / sizeof *symbol; n--; symbol++) {
			const char *found =
				code + sections[sections[i].sh_link].sh_offset + symbol->st_name;
			const Elf64_Shdr *home = &sections[symbol->st_shndx];

			if (!symbol->st_shndx || strncmp(found, name, strlen(name)) != 0 ||
			    strcmp(found + strlen(name), suffix) != 0)
				continue;
			if (home->sh_type == SHT_NOBITS)
				return zeros;
			return code + home->sh_offset + (symbol->st_value - home->sh_addr);
		}
	}
	return NULL;
}

/* Faults unless every expected arch has the symbol. Returns its bytes in the last of them. */
static const char *require(const struct image *image, const char *name, const char *suffix)
{
	const char *expected = getenv("EXPECT_ARCHS"), *bytes = NULL;
	char *list = strdup(expected ? expected : "");

	for (char *arch = strtok(list, " "); arch; arch = strtok(NULL, " ")) {
		int i = 0;

		while (i < image->count && strcmp(image->arch[i], arch) != 0)
			i++;
		bytes = i < image->count ? look_up(image->code[i], name, suffix) : NULL;
		if (!bytes)
			fault("%s is missing from %s", name, arch);
	}
	free(list);
	return bytes;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void report_image(struct image copy)
{
	qsort(copy.arch, copy.count, sizeof *copy.arch, by_name);
	printf("image %d:", copy.number);
	for (int i = 0; i < copy.count; i++)
		printf(" %s", copy.arch[i]);
	putchar('\n');
}

/* NOLINTBEGIN(bugprone-reserved-identifier): these are the runtime's names. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

struct image *__hipRegisterFatBinary(const struct wrapper *wrapper)
{
	struct image *image = calloc(1, sizeof *image);
	const char *bundle = wrapper->bundle, *at;

	image->number = ++image_count;
	if (memcmp(bundle, "CCOB", 4) == 0)
		bundle = decompress(bundle);
	if (wrapper->magic != 0x48495046 || memcmp(bundle, "__CLANG_OFFLOAD_BUNDLE__", 24) != 0) {
		fault("the registered image is no bundle");
		return image;
	}
	at = bundle + 32;
	for (uint64_t n = number_at(bundle + 24, 8); n--; at += 24 + number_at(at + 16, 8)) {
		char *id = strndup(at + 24, number_at(at + 16, 8));
		const char *arch = strstr(id, "-amdgcn-amd-amdhsa--");

		if (arch && image->count < MAX_ARCHS) {
			image->arch[image->count] = strdup(strstr(arch, "--") + 2);
			image->code[image->count++] = bundle + number_at(at, 8);
		}
		free(id);
	}
	report_image(*image);
	return image;
}

void __hipUnregisterFatBinary(struct image *image)
{
	if (!image->number)
		fault("an image is unregistered twice");
	image->number = 0;
}

void __hipRegisterFunction(const struct image *image, const void *handle, const char *name)
{
	require(image, name, ".kd");
	printf("kernel %s in image %d\n", name, image->number);
	if (kernel_count == MAX_KERNELS)
		abort();
	kernels[kernel_count].handle = handle;
	kernels[kernel_count].name = name;
	kernels[kernel_count++].image = image;
}

static void report_variable(const struct image *image, const char *name, const char *suffix)
{
	const char *bytes = require(image, name, suffix);

	printf("variable %s%s = %d in image %d\n", name, suffix,
	       bytes ? (int)number_at(bytes, sizeof(int)) : -1, image->number);
}

void __hipRegisterVar(const struct image *image, void *shadow, const char *name)
{
	(void)shadow;
	report_variable(image, name, "");
}

void __hipRegisterManagedVar(const struct image *image, void **pointer, void *initial,
                             const char *name)
{
	require(image, name, "");
	report_variable(image, name, ".managed");
	*pointer = initial;
}

void __hipRegisterSurface(const struct image *image, void *shadow, const char *name)
{
	__hipRegisterVar(image, shadow, name);
}

void __hipRegisterTexture(const struct image *image, void *shadow, const char *name)
{
	__hipRegisterVar(image, shadow, name);
}

int __hipPushCallConfiguration(void)
{
	return 0;
}

int __hipPopCallConfiguration(void)
{
	return 0;
}

/* NOLINTEND(bugprone-reserved-identifier) */

/* Like the real runtime, this goes by a handle's first registration. */
int hipLaunchKernel(const void *handle)
{
	for (int i = 0; i < kernel_count; i++) {
		if (kernels[i].handle == handle) {
			printf("launch %s from image %d\n", kernels[i].name,
			       kernels[i].image->number);
			return 0;
		}
	}
	fault("a launched kernel was never registered");
	return 1;
}
