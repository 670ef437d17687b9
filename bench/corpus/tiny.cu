// The least that a module can be: a kernel, and a call to the next module.
namespace lib0001
{
__device__ int value();
}

namespace lib0000
{
__device__ int value()
{
#ifdef LAST
	return 1;
#else
	return lib0001::value() + 1;
#endif
}

__global__ void kernel(int *out)
{
	*out = value();
}

void smooth(void *out, void *, int)
{
	kernel<<<1, 1>>>((int *)out);
}
} // namespace lib0000
