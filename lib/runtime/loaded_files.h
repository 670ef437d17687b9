/*
 * How the runtime looks at the program and libraries of its process. Each of its files must be one
 * object with no other global symbols, so these are inline.
 */
#pragma once

#include "runtime/registration.h"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

static inline bool is_loaded(const struct dl_phdr_info *info, uint64_t address, uint64_t size)
{
	for (const Elf64_Phdr *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++)
		if (p->p_type == PT_LOAD && address >= p->p_vaddr && size <= p->p_memsz &&
		    address - p->p_vaddr <= p->p_memsz - size)
			return true;
	return false;
}

static inline bool holds(const struct dl_phdr_info *info, const void *address)
{
	return is_loaded(info, (uintptr_t)address - info->dlpi_addr, 1);
}

static inline bool read_at(int fd, uint64_t offset, void *out, size_t size)
{
	return pread(fd, out, size, (off_t)offset) == (ssize_t)size;
}

static inline bool read_section_header(int fd, const char *wanted, Elf64_Shdr *out)
{
	char name[sizeof(LIBRARY_NO_LOOKUPS)]; /* the longest that is asked for */
	size_t size = strlen(wanted) + 1;
	Elf64_Ehdr header;
	Elf64_Shdr names;

	if (size > sizeof(name) || !read_at(fd, 0, &header, sizeof(header)) ||
	    !read_at(fd, header.e_shoff + header.e_shstrndx * sizeof(names), &names, sizeof(names)))
		return false;
	for (size_t i = 0; i < header.e_shnum; i++)
		if (read_at(fd, header.e_shoff + i * sizeof(*out), out, sizeof(*out)) &&
		    read_at(fd, names.sh_offset + out->sh_name, name, size) &&
		    !memcmp(name, wanted, size))
			return true;
	return false;
}

/* Section headers are not loaded, so they come from the file. */
static inline bool has_section(const struct dl_phdr_info *info, const char *name, Elf64_Shdr *out)
{
	int fd = open(info->dlpi_name, O_RDONLY | O_CLOEXEC);
	bool found = fd >= 0 && read_section_header(fd, name, out);

	if (fd >= 0)
		close(fd);
	return found;
}

static inline struct loaded_bytes find_section(const struct dl_phdr_info *info, const char *name)
{
	Elf64_Shdr section;

	if (!has_section(info, name, &section) ||
	    !is_loaded(info, section.sh_addr, section.sh_size))
		return (struct loaded_bytes){ 0 };
	return (struct loaded_bytes){ .start = (const char *)(info->dlpi_addr + section.sh_addr),
		                      .size = section.sh_size };
}

static inline struct library_table *table_of(const struct dl_phdr_info *info)
{
	struct loaded_bytes section = find_section(info, LIBRARY_SECTION);
	struct library_table *table = (struct library_table *)section.start;

	return section.size >= sizeof(*table) && table->format == LIBRARY_FORMAT ? table : NULL;
}

struct search {
	const void *address;
	struct dl_phdr_info found;
};

static inline int find_holder(struct dl_phdr_info *info, size_t size, void *data)
{
	struct search *search = data;

	(void)size;
	if (!holds(info, search->address))
		return 0;
	search->found = (struct dl_phdr_info){ .dlpi_addr = info->dlpi_addr,
		                               .dlpi_name = info->dlpi_name,
		                               .dlpi_phdr = info->dlpi_phdr,
		                               .dlpi_phnum = info->dlpi_phnum,
		                               .dlpi_adds = info->dlpi_adds,
		                               .dlpi_tls_data = info->dlpi_tls_data };
	return 1;
}

/* dladdr would do this, but before glibc 2.34 it needs -ldl. */
static inline struct dl_phdr_info file_at(const void *address)
{
	struct search search = { .address = address, .found.dlpi_name = "" };

	dl_iterate_phdr(find_holder, &search);
	return search.found;
}

/* An entry of the file's dynamic section, or 0. */
static inline uint64_t dynamic_value(const struct dl_phdr_info *info, int64_t tag)
{
	for (const Elf64_Phdr *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++) {
		if (p->p_type != PT_DYNAMIC)
			continue;
		for (const Elf64_Dyn *d = (void *)(info->dlpi_addr + p->p_vaddr); d->d_tag; d++)
			if (d->d_tag == tag)
				return d->d_un.d_val;
	}
	return 0;
}

/* The dynamic loader adds the load address to such entries only if the section is writable. */
static inline const void *dynamic_address(const struct dl_phdr_info *info, int64_t tag)
{
	uint64_t value = dynamic_value(info, tag);

	return (const void *)(value < info->dlpi_addr ? info->dlpi_addr + value : value);
}

/* A library that was opened by its path may have any file name, but it keeps its soname. */
static inline const char *name_of(const struct dl_phdr_info *info)
{
	const char *slash = strrchr(info->dlpi_name, '/');
	uint64_t soname = dynamic_value(info, DT_SONAME);

	if (!soname)
		return slash ? slash + 1 : info->dlpi_name;
	return (const char *)dynamic_address(info, DT_STRTAB) + soname;
}
