#include "base/machine.h"

#include "base/file.h"
#include "base/path.h"

#include <sched.h>
#include <time.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

/* The number that is word `index` of the file, counting from the word `key` if there is one. */
static bool read_number(const char *path, const char *key, size_t index, uint64_t *out)
{
	const char *text = file_text(path);
	struct args words = str_split(text ? text : "", " \t\n");
	size_t at = 0;

	while (key && at < words.len && !str_equal(words.items[at], key))
		at++;
	return at + index < words.len && str_to_number(words.items[at + index], out);
}

/* Our control group's folder and those above it, since each may set a limit. */
static struct args cgroups(void)
{
	const char *text = file_text("/proc/self/cgroup"), *dir = CGROUP_ROOT;
	struct args lines = str_split(text ? text : "", "\n"), dirs = { 0 };

	vec_each (line, &lines)
		if (str_after(line, "0::/") && line[4])
			dir = str_format(CGROUP_ROOT "%s", line + 3);
	for (; str_after(dir, CGROUP_ROOT); dir = path_dir(dir))
		args_add(&dirs, dir);
	return dirs;
}

size_t machine_cores(void)
{
	struct args dirs = cgroups();
	uint64_t quota, period;
	cpu_set_t set;
	size_t cores = sched_getaffinity(0, sizeof(set), &set) ? 1 : (size_t)CPU_COUNT(&set);

	vec_each (dir, &dirs) {
		const char *path = path_join(dir, "cpu.max");

		if (read_number(path, NULL, 0, &quota) && read_number(path, NULL, 1, &period) &&
		    period && quota / period < cores)
			cores = align_up(quota, period) / period;
	}
	return cores ? cores : 1;
}

uint64_t machine_free_memory(void)
{
	struct args dirs = cgroups();
	uint64_t available = UINT64_MAX, kib, limit, used;

	if (read_number("/proc/meminfo", "MemAvailable:", 1, &kib))
		available = kib << 10;
	vec_each (dir, &dirs) {
		if (!read_number(path_join(dir, "memory.max"), NULL, 0, &limit) ||
		    !read_number(path_join(dir, "memory.stat"), "anon", 1, &used))
			continue;
		limit = limit > used ? limit - used : 0;
		available = limit < available ? limit : available;
	}
	return available;
}

double machine_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
