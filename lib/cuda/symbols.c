#include "cuda/symbols.h"

#include "base/hash.h"
#include "binary/cubin_symbols.h"
#include "binary/fatbin.h"
#include "binary/ptx.h"
#include "cuda/cuda.h"
#include "cuda/ir.h"

#include <stdlib.h>

/* A longer chain of local functions is not followed, and counts as having state. */
#define DEEPEST_CALL 200

#define LARGEST_NUMBER 16 /* bytes */

/* How the names of virtual tables and type information start. They never change. */
#define VIRTUAL_TABLE "_ZT"

/*
 * Strings, initialisers and the math library's tables. No name of a user's local starts so. Code
 * that is not optimised also has a function's temporaries, as NAME$2403. But $NAME$1 is a
 * variable that inline assembly declares.
 */
static bool is_compiler_constant(const struct gpu_symbol *symbol)
{
	static const char *const prefixes[] = { "$str", "_$_str", "__unnamed_", "__cudart_",
		                                "__const" };

	for (size_t i = 0; symbol->linkage == GPU_LOCAL && i < COUNT(prefixes); i++)
		if (str_after(symbol->name, prefixes[i]))
			return true;

	const char *serial = strrchr(symbol->name, '$');

	return symbol->linkage != GPU_STRONG && symbol->name[0] != '$' && serial && serial[1] &&
	       !serial[1 + strspn(serial + 1, "0123456789")];
}

/* nvcc puts __nv_static_, the length of the module's id, and the id, before a static name. */
static const char *without_static_prefix(const char *name)
{
	const char *digits = str_after(name, "__nv_static_");
	char *end;

	if (!digits)
		return name;

	size_t size = strtoul(digits, &end, 10);

	return size < strlen(end) && end[0] == '_' && end[size + 1] == '_' ? end + size + 2 : name;
}

/*
 * CCCL's empty tag objects, such as thrust::device, are variables in every file that uses it. They
 * are constants, so never have a strong definition, and are known by the namespace that they are
 * in: the outermost, after the one that nvcc wraps a file's internal names in.
 */
static bool is_library_tag(const struct gpu_symbol *symbol)
{
	const char *rest = str_after(without_static_prefix(symbol->name), "_ZN");
	char *end;

	if (!rest || symbol->size > 1 || symbol->linkage == GPU_STRONG || symbol->is_managed)
		return false;

	size_t size = strtoul(rest, &end, 10);

	if (str_after(end, "_INTERNAL") && size <= strlen(end))
		rest = end + size;
	return str_after(rest, "6thrust") || str_after(rest, "4cuda3std") ||
	       str_after(rest, "4cuda6ranges");
}

/* Every user of CUB has this kernel, which is never launched. */
static bool is_cubs_empty_kernel(const char *name)
{
	return str_after(name, "_ZN3cub") && strstr(name, "11EmptyKernelIvEEvv");
}

bool cuda_is_constant(const struct gpu_symbol *variable)
{
	return is_compiler_constant(variable) || is_library_tag(variable);
}

/* Whether no program could tell two copies of the symbol from one, if they are alike. */
static bool may_be_copied(const struct gpu_symbol *symbol)
{
	switch (symbol->kind) {
	case GPU_VARIABLE: /* headers leave unused constexpr numbers in every file */
		return cuda_is_constant(symbol) ||
		       (!symbol->is_used && !symbol->is_managed && symbol->size <= LARGEST_NUMBER);
	case GPU_SHARED: /* of a function, rather than of a file */
		return symbol->linkage != GPU_LOCAL ||
		       str_after(without_static_prefix(symbol->name), CUDA_IN_FUNCTION);
	case GPU_KERNEL:
		return is_cubs_empty_kernel(symbol->name);
	default:
		return true;
	}
}

struct summary {
	const struct gpu_code *code;
	struct device_function **functions; /* by symbol */
	bool *finished;
};

/* A function that is part of a circle of local ones is not finished in time, and so has state. */
static struct device_function *function_of(struct summary *summary, size_t index, size_t depth)
{
	const struct gpu_symbol *symbol = &summary->code->symbols.items[index];
	struct device_function *function = summary->functions[index];

	if (function)
		return function;
	summary->functions[index] = function = NEW(struct device_function);
	*function = (struct device_function){
		.size = symbol->size,
		.is_code = symbol->kind == GPU_FUNCTION,
		.digest = symbol->digest,
		.has_state = !may_be_copied(symbol) || depth == DEEPEST_CALL,
	};
	for (size_t i = 0; i < symbol->uses.len && depth < DEEPEST_CALL; i++) {
		size_t at = symbol->uses.items[i];
		const struct gpu_symbol *used = &summary->code->symbols.items[at];

		if (used->linkage != GPU_LOCAL) {
			function->digest = hash_mix(function->digest, span_of_str(used->name));
			args_add(&function->calls, used->name);
		} else if (at != index) {
			bool is_first_use = !summary->functions[at];
			const struct device_function *local = function_of(summary, at, depth + 1);

			function->digest = hash_mix(function->digest,
			                            span_of(&local->digest, sizeof(local->digest)));
			function->has_state |= local->has_state || !summary->finished[at];
			if (is_first_use) {
				function->size += local->size;
				args_append(&function->calls, &local->calls);
			}
		}
	}
	summary->finished[index] = true;
	return function;
}

bool cuda_may_change(const struct gpu_symbol *symbol)
{
	return symbol->kind == GPU_VARIABLE && !cuda_is_constant(symbol) &&
	       !str_after(symbol->name, VIRTUAL_TABLE);
}

static void add(struct device_symbols *out, const struct gpu_symbol *symbol)
{
	/* It lasts for one launch, and `extern` mostly means that the launch gives its size. */
	if (symbol->kind == GPU_SHARED) {
		if (symbol->linkage != GPU_LOCAL)
			args_add(symbol->linkage == GPU_EXTERN ? &out->scratch_wanted
			                                       : &out->scratch,
			         symbol->name);
		return;
	}
	if (symbol->linkage == GPU_EXTERN) {
		args_add(&out->undefined, symbol->name);
		return;
	}
	if (symbol->linkage != GPU_LOCAL)
		args_add(symbol->linkage == GPU_WEAK ? &out->weak : &out->strong, symbol->name);
	if (symbol->kind == GPU_KERNEL)
		args_add(&out->kernels, symbol->name);
	if (!out->exists_once && !may_be_copied(symbol))
		out->exists_once = symbol->name;

	/* Host code cannot reach a function's static variable, so one that no code uses is nothing.
	 */
	if (cuda_may_change(symbol) &&
	    (symbol->is_used || !str_after(symbol->name, CUDA_IN_FUNCTION))) {
		args_add(&out->variables, symbol->name);
		if (!symbol->digest && symbol->size > 1)
			out->changing_variable = symbol->name;
	}
	if (symbol->is_managed)
		args_add(&out->managed, symbol->name);
	out->has_managed |= symbol->is_managed;
}

static void summarise(const struct gpu_code *code, struct device_symbols *out)
{
	struct summary summary = {
		.code = code,
		.functions = arena_array(code->symbols.len + 1, sizeof(void *)),
		.finished = arena_alloc(code->symbols.len + 1),
	};

	vec_each (symbol, &code->symbols) {
		if (symbol.kind == GPU_OTHER || symbol.kind == GPU_LITERAL)
			continue;
		add(out, &symbol);
		if ((symbol.linkage == GPU_WEAK || symbol.linkage == GPU_STRONG) &&
		    may_be_copied(&symbol))
			map_add(&out->functions, symbol.name, function_of(&summary, symbol_at, 0));
	}
	out->constant_bytes += code->constant_bytes;
	out->uses_pointers |= code->uses_pointers;
	out->knows_references = !code->is_incomplete;
}

/* Where LTO IR is not read, the host object has a stub or shadow for what it defines. */
static void guess_from_host(const struct module *module, struct device_symbols *out)
{
	const struct object *object = module->object;
	const struct host_symbols *host = object_symbols(object);

	out->opaque = true;
	vec_each (symbol, &host->list) {
		if (!symbol.defined || str_after(symbol.name, CUDA_ANCHOR) ||
		    str_after(symbol.name, "hostRef"))
			continue;
		if (strstr(symbol.name, "__device_stub_"))
			args_add(&out->kernels, symbol.name);
		args_add(symbol.weak ? &out->weak : &out->strong, symbol.name);
	}
	out->has_managed = object_has_symbol(object, "__cudaRegisterManagedVar", false);
	if (out->has_managed || object_has_symbol(object, "__cudaRegisterVar", false))
		args_add(&out->variables, "one of its LTO code");
}

const char *cuda_read_code(const struct code *code, enum gpu_depth depth, struct gpu_code *out)
{
	struct scratch *scratch = scratch_of_thread();
	struct span bytes;
	const char *fault = fatbin_entry_code(code->detail, scratch, &bytes);

	if (!fault && code->kind == CODE_MACHINE)
		fault = cubin_symbols(bytes, depth, out);
	if (!fault && code->kind == CODE_PTX)
		*out = ptx_parse(bytes, depth);
	if (scratch->size > (size_t)32 << 20)
		scratch_free(scratch);
	return fault;
}

const char *cuda_read_symbols(const struct module *module, const struct code *code,
                              struct device_symbols *out)
{
	struct gpu_code read = { 0 };

	if (code->kind == CODE_LTO && !(code = ir_as_ptx(module, code))) {
		guess_from_host(module, out);
		return NULL;
	}

	const char *fault = cuda_read_code(code, GPU_WITHOUT_KERNELS, &read);

	if (!fault)
		summarise(&read, out);
	return fault;
}

/* The static variables of a function are unknown to host code. */
struct args cuda_weak_among(const struct device_symbols *symbols, const struct args *names)
{
	struct map weak = { 0 };
	struct args found = { 0 };

	for (size_t i = 0; names->len && i < symbols->weak.len; i++)
		map_add(&weak, symbols->weak.items[i], symbols);
	vec_each (name, names)
		if (map_get(&weak, name))
			args_add(&found, name);
	return found;
}

struct args cuda_registered_names(const struct device_symbols *symbols)
{
	struct args names = { 0 };

	args_append(&names, &symbols->kernels);
	vec_each (name, &symbols->variables)
		if (!str_after(name, CUDA_IN_FUNCTION))
			args_add(&names, name);
	return names;
}
