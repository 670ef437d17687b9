// Plain C++: neither this file nor its link knows of HIP's compiler.
#include <cstdio>

#include "minicoll.h"

int main()
{
	int rows[2][4] = { { 1, 2, 3, 4 }, { 10, 20, 30, 40 } };

	if (const char *error = minicoll_run("all_reduce_sum_int", rows, sizeof rows, 2, 4)) {
		std::printf("not run: %s\n", error);
		return 0;
	}
	std::printf("%d %d %d %d\n", rows[0][0], rows[0][1], rows[0][2], rows[0][3]);
	return rows[1][3] != 44;
}
