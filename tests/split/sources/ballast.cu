// An initialised array of BYTES, of which each arch's code has a copy. It is declared in PTX, since
// the compiler takes many minutes over so large an array.
extern "C" __device__ int ballast_value()
{
	int first, last;

	asm("{ .global .b8 ballast[%2] = { 5 };"
	    "ld.volatile.global.u8 %0, [ballast];"
	    "ld.volatile.global.u8 %1, [ballast + %3]; }"
	    : "=r"(first), "=r"(last)
	    : "n"(BYTES), "n"(BYTES - 1));
	return first + last;
}
