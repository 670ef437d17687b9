#include <cstdio>

int diamond();

int main()
{
	int value = diamond();

	std::printf("diamond: %d (%s)\n", value, value == 42 ? "right" : "WRONG");
	return value != 42;
}
