/* Reads the declarations of PTX text, as far as they matter to a link. */
#pragma once

#include "base/str.h"

enum ptx_linkage {
	PTX_LOCAL,
	PTX_VISIBLE,
	PTX_WEAK,
	PTX_EXTERN
};
enum ptx_kind {
	PTX_FUNCTION,
	PTX_KERNEL,
	PTX_VARIABLE,
	PTX_SHARED
};

struct ptx_symbol {
	const char *name;
	enum ptx_linkage linkage;
	enum ptx_kind kind;
};

struct ptx_symbols {
	struct ptx_symbol *items;
	size_t len, cap;
};

/* A function that is declared and then defined comes twice. */
struct ptx_symbols ptx_parse(struct span text);
