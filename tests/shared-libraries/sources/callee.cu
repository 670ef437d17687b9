/* wide() uses all the registers that it is allowed. small() is sure to be inlined by LTO. */
extern "C" __device__ double wide(double *p)
{
	double a[50];

	for (int i = 0; i < 50; i++)
		a[i] = p[i * threadIdx.x];
	for (int j = 0; j < *p; j++)
		for (int i = 0; i < 50; i++)
			a[i] = a[i] * a[(i + 7) % 50] + j;
	for (int i = 0; i < 50; i++)
		p[i] = a[i];
	return *p;
}

extern "C" __device__ int small()
{
	return 5;
}
