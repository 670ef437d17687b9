// An ordinary C++ file with no device code: containers, strings, and a call to the next file.
#include <map>
#include <string>
#include <vector>

namespace lib0001
{
void smooth(void *grid, void *result, int size);
}

namespace lib0000
{
struct Cell {
	std::string name;
	std::vector<double> values;
};

void smooth(void *grid, void *result, int size)
{
	auto &cells = *static_cast<std::map<int, Cell> *>(grid);

	cells[size].name = "cell " + std::to_string(size);
	cells[size].values.resize(size);
#ifndef LAST
	lib0001::smooth(grid, result, size + 1);
#endif
}
} // namespace lib0000
