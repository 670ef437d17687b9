__device__ int base(int x);

__device__ int right(int x)
{
	return 5 * base(x);
}
