/*
 * The program around copies of copy.cu. With `run` it launches each and counts the right results;
 * with `mappings` it counts its own.
 */
#include <stdio.h>
#include <string.h>

void add_copy(int (*run)(void));

static int (*copies[10000])(void);
static int copy_count;

void add_copy(int (*run)(void))
{
	copies[copy_count++] = run;
}

int main(int argc, char **argv)
{
	const char *job = argc > 1 ? argv[1] : "";
	long count = 0;

	if (!strcmp(job, "run")) {
		for (int i = 0; i < copy_count; i++)
			count += copies[i]() == 42;
	} else if (!strcmp(job, "mappings")) {
		FILE *maps = fopen("/proc/self/maps", "r");

		for (int c; (c = getc(maps)) != EOF;)
			count += c == '\n';
		fclose(maps);
	}
	printf("%ld\n", count);
	return 0;
}
