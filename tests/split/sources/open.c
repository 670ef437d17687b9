/*
 * open LIBRARY TIMES [FUNCTION]: opens and closes a library so many times, printing what the
 * function returns, and at the end how many mappings of parts are left.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
	char line[4096];
	int left = 0;

	for (long times = strtol(argv[2], NULL, 10); times--;) {
		void *library = dlopen(argv[1], RTLD_NOW);

		if (!library)
			return fprintf(stderr, "%s\n", dlerror());
		if (argc > 3)
			printf("%d\n", ((int (*)(void))dlsym(library, argv[3]))());
		dlclose(library);
	}

	FILE *maps = fopen("/proc/self/maps", "r");

	while (fgets(line, sizeof(line), maps))
		left += strstr(line, ".part") != NULL;
	fclose(maps);
	printf("left=%d\n", left);
	return 0;
}
