#include <torch/library.h>

int diamond();

TORCH_LIBRARY(example, library)
{
	library.def("diamond", []() -> int64_t { return diamond(); });
}
