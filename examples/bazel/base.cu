__device__ int base(int x)
{
	return x + 1;
}
