/* Template variables with first values of many types. Only those called other_* depend on VALUE. */
#include "launch.cuh"

inline __device__ float inverse(float x)
{
	return 1 / x;
}

static __device__ float twice(float x)
{
	return 2 * x;
}

typedef float (*Function)(float);

struct __attribute__((packed)) Packed {
	char before;
	const int *pointer;
};

struct State {
	int calls;
	Function function;
};

template <class T> __device__ T number = -5;
template <class T> __device__ T grid[2][3] = { { 1, 0, 3 }, { 0, (T)-2 } };
template <class T> __constant__ T zeros[40] = {};
template <class T> __device__ float2 pair = { 1.5f, -2.0f };
template <class T> __device__ const int *inner = &grid<int>[1][1];
template <class T> __device__ Packed packed = { 3, &number<int> };
template <class T> __device__ State state = { 0, inverse };
template <class T> __device__ Function own = twice;
template <class T> __device__ const char *words[] = { "no", "yes" };

template <class T> __device__ Function other_function = VALUE == 1 ? inverse : twice;
template <class T>
__device__ const char *other_order[] = { VALUE == 1 ? "no" : "yes", VALUE == 1 ? "yes" : "no" };
template <class T> __device__ const int *other_place = &grid<int>[0][VALUE];
template <class T> __device__ char other_text[9] = { 'h', VALUE, '\xff' };

static __device__ double sum(int i)
{
	return number<char> + number<short> + number<long> + number<float> + number<double> +
	       grid<float>[i][i] + grid<char>[i][i] + zeros<int>[i] + pair<int>.x + *inner<int> +
	       *packed<int>.pointer + state<int>.function(i) + own<int>(i) + words<int>[i][i] +
	       other_function<int>(i) + other_order<int>[i][i] + other_text<int>[i] +
	       *other_place<int>;
}

#pragma GCC visibility push(default)
RUNNER(NAME, sum(threadIdx.x))
