/* Which functions of a host object call which, as far as its machine code names them. */
#pragma once

#include "binary/elf.h"
#include "binary/place.h"

struct host_function {
	struct place place;
	const char *name;
	struct args callees; /* one for each direct call, or jump that ends the function */
};

struct host_functions {
	struct host_function *items;
	size_t len, cap;
};

/* Calls through a pointer, through the GOT and in LTO IR do not show. */
struct host_functions calls_read(const struct elf *object);
