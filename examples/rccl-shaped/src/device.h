#pragma once

#include <hip/hip_runtime.h>

#include "functions.h"

struct Work {
	void *rows;
	int ranks, count;
};

using Function = void (*)(Work);

#define DECLARE(name) __device__ void name(Work);
FUNCTIONS(DECLARE)

extern __device__ Function function_table[];

struct Op_sum {
	template <class T> __device__ static T apply(T a, T b)
	{
		return a + b;
	}
};

struct Op_max {
	template <class T> __device__ static T apply(T a, T b)
	{
		return a > b ? a : b;
	}
};

template <class Op, class T> __device__ T reduce_column(Work work, int column)
{
	const T *rows = static_cast<const T *>(work.rows);
	T result = rows[column];

	for (int rank = 1; rank < work.ranks; rank++)
		result = Op::apply(result, rows[rank * work.count + column]);
	return result;
}

// Every rank gets every column's result.
template <class Op, class T> __device__ void all_reduce(Work work)
{
	for (int column = threadIdx.x; column < work.count; column += blockDim.x) {
		T result = reduce_column<Op, T>(work, column);

		for (int rank = 0; rank < work.ranks; rank++)
			static_cast<T *>(work.rows)[rank * work.count + column] = result;
	}
}

// Each column's result goes to one rank.
template <class Op, class T> __device__ void reduce_scatter(Work work)
{
	for (int column = threadIdx.x; column < work.count; column += blockDim.x) {
		int rank = column * work.ranks / work.count;

		static_cast<T *>(work.rows)[rank * work.count + column] =
			reduce_column<Op, T>(work, column);
	}
}
