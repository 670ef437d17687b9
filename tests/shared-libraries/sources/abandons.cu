/*
 * Gives up a launch of its own kernel, since an argument throws, jumps or exits. It holds the
 * address of base.cu's kernel too, and with LOSES first launches that.
 */
#include <csetjmp>
#include <cstdlib>

extern "C" __global__ void base_kernel(int *out);
extern "C" void guarded(void (*function)(void));

static __global__ void own_kernel(int *)
{
}

void (*volatile address)(int *) = base_kernel;
void (*volatile own_address)(int *) = own_kernel;
static std::jmp_buf back;
static volatile int way;

static int *argument()
{
	if (way == 2)
		std::longjmp(back, 1);
	if (way == 3)
		std::exit(0);
	throw 1;
}

/* 52 is the number of the error that a lost launch leaves in thread-local storage. */
static thread_local volatile int numbers[4096];

static void give_up()
{
	for (volatile int &number : numbers)
		number = 52;
	own_address<<<52, 52, 52>>>(argument());
}

extern "C" int abandons_run(void)
{
	try {
#ifdef LOSES
		address<<<1, 1>>>(0);
		throw 1;
#endif
		give_up();
	} catch (int) {
		cudaGetLastError();
	}
#ifndef LOSES
	way = 1;
	guarded(give_up);
	way = 2;
	if (!setjmp(back))
		give_up();
	way = 3;
	give_up();
#endif
	return 0;
}
