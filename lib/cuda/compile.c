#include "cuda/compile.h"

#include "base/diag.h"
#include "base/words.h"
#include "cuda/arch.h"
#include "cuda/cuda.h"
#include "cuda/layout.h"
#include "state/settings.h"

bool cuda_compiles(const struct invocation *invocation, const struct item *source)
{
	if (invocation->family != FAMILY_ANY)
		return invocation->family == FAMILY_NVCC;
	if (!source)
		return invocation->line.syntax == SYNTAX_NVCC;
	return source->language == LANGUAGE_CUDA || source->language == LANGUAGE_DEVICE_FILE ||
	       (invocation->line.syntax == SYNTAX_NVCC && source->language <= LANGUAGE_CXX);
}

/* nvcc splits a list at commas and takes one layer of backslashes off. */
static const char *as_list_item(const char *text)
{
	return str_replace(str_replace(str_replace(text, "\\", "\\\\"), ",", "\\,"), "\"", "\\\"");
}

/* It then hands -Xcompiler's words to a shell as they are. */
static void forward(const struct arg *arg, struct args *out)
{
	for (size_t i = 0; i < COUNT(arg->words) && arg->words[i]; i++)
		args_add(out, "-Xcompiler",
		         as_list_item(words_quote(arg->words[i], QUOTING_SHELL)));
}

/* Macros and paths go to that shell in double quotes. */
static const char *as_literal(const char *text)
{
	return as_list_item(
		str_replace(str_replace(str_replace(text, "\\", "\\\\"), "$", "\\$"), "`", "\\`"));
}

static void translate_standard(const char *name, struct args *out)
{
	static const char *const years[][2] = { { "98", "03" }, { "0x", "11" }, { "1y", "14" },
		                                { "1z", "17" }, { "2a", "20" }, { "2b", "23" } };
	const char *year = strstr(name, "++");

	if (!year)
		return; /* C's, from flags that all of a project's sources share */
	year += 2;
	for (size_t i = 0; i < COUNT(years); i++)
		if (str_equal(year, years[i][0]))
			year = years[i][1];
	args_add(out, str_format("-std=c++%s", year));
}

static void translate_gcc(const struct arg *arg, struct args *out)
{
	uint64_t level;

	if (arg_is(arg, "-c -E -M -MM -MD -MMD -MP -w -v -save-temps --version"))
		args_add(out, arg->spec->name);
	else if (arg_is(arg, "-o -MF -MT"))
		args_add(out, arg->spec->name, arg->value);
	else if (arg_is(arg, "-MQ"))
		args_add(out, "-MT", str_replace(arg->value, "$", "$$"));
	else if (arg_is(arg, "-D -U -I -isystem -include"))
		args_add(out, arg->spec->name, as_literal(arg->value));
	else if (arg_is(arg, "-std"))
		translate_standard(arg->value, out);
	else if (arg_is(arg, "-###"))
		args_add(out, "-dryrun");
	else if (arg_is(arg, "-fsyntax-only"))
		args_add(out, "-c", "-o", "/dev/null");
	else if (arg_is(arg, "-O") && str_to_number(arg->value, &level))
		args_add(out, arg->words[0]);
	else if (arg->role != ROLE_LANGUAGE && arg->role < ROLE_LINK_ONLY)
		forward(arg, out);
}

/* clang's way to say the same; the rest of its options are about clang itself. */
static void translate_offload(const struct arg *arg, struct args *out)
{
	struct args archs = arg_is(arg, "--offload-arch") ? arg_list(arg) : (struct args){ 0 };

	vec_each (arch, &archs)
		args_add(out, "-gencode", cuda_gencode(arch));
	if (arg_is(arg, "-fgpu-rdc -fno-gpu-rdc"))
		args_add(out, arg_is(arg, "-fgpu-rdc") ? "-rdc=true" : "-rdc=false");
	if (arg_is(arg, "-Xcuda-ptxas -Xcuda-fatbinary"))
		args_add(out, arg_is(arg, "-Xcuda-ptxas") ? "-Xptxas" : "-Xfatbin", arg->value);
}

/* Whether nvcc can be given the item as it was typed. */
static bool is_verbatim(const struct line *line, const struct arg *arg)
{
	if (arg->dialect == DIALECT_NVCC || arg->role == ROLE_INPUT)
		return true;
	if (line->syntax != SYNTAX_NVCC || arg->dialect == DIALECT_OFFLOAD ||
	    arg->role == ROLE_LANGUAGE)
		return false;
	return arg->role == ROLE_UNKNOWN ||
	       (!arg_is(arg, "-std -O -iquote") &&
	        line_last(line, "--forward-unknown-to-host-compiler --forward-unknown-opts"));
}

static bool belongs(const struct compile *compile, const struct item *item)
{
	return compile_keeps(compile, item) &&
	       !(compile->object && arg_is(&item->arg, "--output-directory"));
}

/* nvcc's reading of an options file is its own, so it gets the file unless we must change it. */
static bool keeps_options_files(const struct compile *compile)
{
	const struct line *line = &compile->invocation->line;

	vec_each (item, &line->items)
		if (item->origin == ORIGIN_OPTIONS_FILE &&
		    (!belongs(compile, item) || !is_verbatim(line, &item->arg)))
			return false;
	return true;
}

static void add_items(const struct compile *compile, struct args *out)
{
	const struct line *line = &compile->invocation->line;
	bool keep_files = keeps_options_files(compile);

	vec_each (item, &line->items) {
		const struct arg *arg = &item->arg;

		if (item->origin == ORIGIN_ENVIRONMENT || !belongs(compile, item) ||
		    (keep_files ? item->origin == ORIGIN_OPTIONS_FILE
		                : arg_is(arg, "--options-file")))
			continue;
		if (is_verbatim(line, arg))
			arg_emit(arg, out);
		else if (arg->dialect == DIALECT_OFFLOAD)
			translate_offload(arg, out);
		else
			translate_gcc(arg, out);
	}
	if (compile->sources.len && compile->sources.items[0]->language_option &&
	    !line_last(line, "--x")) {
		enum language language = compile->sources.items[0]->language;

		args_add(out, "-x",
		         language == LANGUAGE_CUDA ? "cu"
		         : language == LANGUAGE_C  ? "c"
		                                   : "c++");
	}
}

/* The flags that reach the host compiler, one way or another. */
static struct args host_flags(const struct line *line)
{
	struct args flags = { 0 };

	vec_each (item, &line->items) {
		if (item->arg.dialect == DIALECT_GCC) {
			args_add(&flags, item->arg.words[0]);
		} else if (arg_is(&item->arg, "--compiler-options")) {
			struct args words = str_split(item->arg.value, " ,\"'");

			args_append(&flags, &words);
		}
	}
	return flags;
}

static bool is_relocatable(const struct line *line)
{
	const struct arg *last = line_last(
		line, "--device-c --device-w --relocatable-device-code -fgpu-rdc -fno-gpu-rdc");

	return last && (arg_is(last, "--device-c -fgpu-rdc") || str_equal(last->value, "true"));
}

bool cuda_compile_command(struct compile *compile, struct command *out)
{
	const struct invocation *invocation = compile->invocation;
	const struct line *line = &invocation->line;
	const char *nvcc = cuda_require_nvcc(invocation), *cupti;

	if (!nvcc)
		return false;
	if (line_last(line, "-S"))
		return fail("nvcc cannot stop at assembly, as -S asks; use -ptx or -cuda");
	*out = compile_command(compile, nvcc);
	out->response = RESPONSE_OPTIONS_FILE;
	add_items(compile, &out->argv);
	if (!compile->sources.len)
		return true;

	if (settings.host_cxx && !line_last(line, "--compiler-bindir"))
		args_add(&out->argv, "-ccbin", settings.host_cxx);
	if ((cupti = layout_cupti_headers(layout_root(nvcc))))
		args_add(&out->argv, "-isystem", as_literal(cupti));

	struct args flags = host_flags(line), mends = compile_mends(compile, &flags);

	vec_each (flag, &mends)
		args_add(&out->argv, "-Xcompiler", flag);
	compile_finish(compile, out);
	compile->relocatable = is_relocatable(line);
	return true;
}
