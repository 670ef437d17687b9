__device__ int base(int x);

__device__ int left(int x)
{
	return 2 * base(x);
}
