/* What the passes want added to the host link. host/host_link.c puts it on the line, in order. */
#pragma once

#include "base/file.h"
#include "base/map.h"

enum addition_kind {
	ADD_OBJECT,      /* goes ahead of the user's inputs */
	ADD_LIBRARY,     /* a path or -lNAME, linked only if it is needed */
	ADD_CXX_RUNTIME, /* likewise, unless the driver has it; it takes no text */
	ADD_LINKER_WORD,
	ADD_DRIVER_WORD,
};

struct addition {
	enum addition_kind kind;
	const char *text;
};

struct additions {
	VEC(struct addition) list;
	struct args exports;  /* symbols that the output must export, whatever its line says */
	struct map stand_ins; /* a function -> one that is added, and is called in its place */
	uint64_t stamp;       /* for a shared library: it changes if its users must be relinked */
};

void additions_add(struct additions *additions, enum addition_kind kind, const char *text);

/* Writes a temporary object of that name, and adds it. Reports a failure. */
bool additions_write_object(struct additions *additions, const char *name, struct pieces contents);
