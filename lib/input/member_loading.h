/*
 * Which archive members the host linker will load.
 *
 * The device link comes before the host link, yet has to cover just the modules that the host link
 * will hold. And linkers disagree. In `libhost.a main.o libgpu.a`, where both archives define what
 * main.o calls, GNU ld takes the member of libgpu.a and lld that of libhost.a.
 *
 * So this imitates no linker. It follows the host symbols to two bounds: what all linkers load, and
 * what any might. Where a module lies between the two, select/trial.h asks the real one.
 */
#pragma once

#include "input/link.h"

enum load {
	LOAD_NEVER,
	LOAD_MAYBE,
	LOAD_SURELY
};

/* The bounds are worked out on first use, as that costs a look at every archive's symbols. */
struct loading *loading_new(const struct link *link);

enum load loading_of(struct loading *loading, const struct object *object);

/* Maps each symbol that an object which may be loaded leaves undefined to the first of those. */
struct map loading_undefined(struct loading *loading);

/* Notes that the object will be pulled in, and so what it refers to. */
void loading_pull(struct loading *loading, const struct object *object);

/* The objects that are surely loaded. The list grows with each pull. */
const struct objects *loading_sure(struct loading *loading);
