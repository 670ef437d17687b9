#include "cuda/layout.h"

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "binary/processor.h"
#include "cuda/dry_run.h"
#include "state/tools.h"

#include <fnmatch.h>

#define TARGET "targets/" PROCESSOR_CUDA_TARGET
#define DEBIAN_ROOT "/usr/lib/nvidia-cuda-toolkit"
#define SCRIPT_CHAIN_LIMIT 8

static bool is_real_nvcc(const char *path)
{
	return path_exists(str_format("%s.profile", path));
}

/* The nvcc that a wrapper script runs, if it names just one, and by its whole path; or NULL. */
static const char *named_in_script(const char *path)
{
	struct span bytes;
	struct args named = { 0 };

	if (!file_map(path, &bytes) || !span_starts(bytes, "#!") || bytes.size > 65536)
		return NULL;

	/* Quotes do not end a word: "$root"/bin/nvcc is not /bin/nvcc. */
	struct args unquoted = str_split(str_copy(bytes.data, bytes.size), "\"'");
	struct args words = str_split(args_join(&unquoted, ""), " \t\r\n=;");

	vec_each (word, &words)
		if (str_ends(word, "/nvcc") || strstr(word, "/nvcc}"))
			args_add_new(&named, word);
	if (named.len != 1 || named.items[0][0] != '/' || !path_is_program(named.items[0]))
		return NULL;
	return path_real(named.items[0]);
}

/*
 * The nvcc that answers when a wrapper is run, or NULL. A wrapper may choose by anything at all, so
 * the cache does not keep this. It may also run rdcwrap, which must not then ask it again.
 */
static const char *answering_for(const char *wrapper)
{
	if (tool_is_nested() || !path_is_program(wrapper))
		return NULL;

	struct map variables =
		dry_run_variables(wrapper, tool_find("gcc") ? NULL : tool_find_host_cxx());
	const char *here = map_get(&variables, "_HERE_");

	return here ? path_real(path_join(here, "nvcc")) : NULL;
}

/* A link to a launcher such as ccache stands for the next program of its name on PATH. */
static const char *behind_links(const char *nvcc)
{
	const char *real = path_real(nvcc);

	if (!real || str_equal(path_base(real), path_base(nvcc)) || strstr(path_base(real), "nvcc"))
		return real ? real : nvcc;

	struct args others = path_find_programs(path_base(nvcc));

	vec_each (other, &others) {
		const char *hidden = path_real(other);

		if (hidden && str_equal(path_base(hidden), path_base(nvcc)))
			return hidden;
	}
	return real;
}

static const char *behind_wrappers(const char *nvcc)
{
	const char *first = behind_links(nvcc), *real = first;

	for (int depth = 0; real && depth < SCRIPT_CHAIN_LIMIT; depth++) {
		if (is_real_nvcc(real))
			return real;
		real = named_in_script(real);
	}
	real = answering_for(nvcc);
	return real ? real : first;
}

const char *layout_root(const char *nvcc)
{
	static struct map roots;
	void **root = map_slot(&roots, nvcc);

	if (!*root)
		*root = (void *)path_dir(path_dir(behind_wrappers(nvcc)));
	return *root;
}

const char *layout_nvcc_beside(const char *library)
{
	const char *dir = path_dir(path_absolute(library));

	/* lib64 and targets/TRIPLE/lib are one and three folders down. */
	for (int up = 0; up < 3; up++) {
		dir = path_dir(dir);
		if (path_is_program(path_join(dir, "bin/nvlink")) &&
		    path_is_program(path_join(dir, "bin/nvcc")))
			return path_join(dir, "bin/nvcc");
	}
	return NULL;
}

static void add_if_there(struct args *dirs, const char *dir)
{
	if (path_is_dir(dir))
		args_add(dirs, dir);
}

struct args layout_library_dirs(const char *root)
{
	static const char *const places[] = {
		TARGET "/lib",
		"lib64",
		"lib",
		"extras/CUPTI/lib64",
		"extras/CUPTI/lib",
		"nvvm/lib64",
		TARGET "/lib/stubs",
		"lib64/stubs",
		"lib/stubs",
	};
	struct args dirs = { 0 }, wheels = { 0 };

	for (size_t i = 0; i < COUNT(places); i++)
		add_if_there(&dirs, path_join(root, places[i]));

	/* Up to CUDA 12, each wheel has a folder of its own under nvidia/. */
	if (str_equal(path_base(path_dir(root)), "nvidia"))
		wheels = path_list(path_dir(root));
	vec_each (wheel, &wheels)
		add_if_there(&dirs, str_format("%s/%s/lib", path_dir(root), wheel));
	if (str_ends(root, DEBIAN_ROOT))
		add_if_there(&dirs, path_join(path_dir(root), PROCESSOR_MULTIARCH));
	return dirs;
}

const char *layout_find_library(const char *root, const char *pattern)
{
	struct args dirs = layout_library_dirs(root);

	vec_each (dir, &dirs) {
		struct args names = { 0 };

		if (strchr(pattern, '*'))
			names = path_list(dir);
		else
			args_add(&names, pattern);
		vec_each (name, &names)
			if (!fnmatch(pattern, name, 0) && path_is_file(path_join(dir, name)))
				return path_join(dir, name);
	}
	return NULL;
}

const char *layout_cupti_headers(const char *root)
{
	static const char *const searched[] = { "include/cupti.h", TARGET "/include/cupti.h" };
	static const char *const apart[] = { "extras/CUPTI/include", "../cuda_cupti/include" };

	for (size_t i = 0; i < COUNT(searched); i++)
		if (path_exists(path_join(root, searched[i])))
			return NULL;
	for (size_t i = 0; i < COUNT(apart); i++)
		if (path_exists(str_format("%s/%s/cupti.h", root, apart[i])))
			return path_real(path_join(root, apart[i]));
	return NULL;
}
