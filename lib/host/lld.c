/*
 * lld links large archives faster than GNU ld, but it is not a drop-in replacement. It accepts
 * --wrap, for example, and then redirects calls that GNU ld leaves alone. Nor is every `ld` plain
 * GNU ld: Nix's is a script that adds an rpath.
 *
 * So the burden of proof is on the switch. This file asks the driver for the linker's line, and
 * goes on only if the system's GNU ld would run, with nothing but options that mean the same to
 * lld. lld_inputs.c then settles which files are loaded, and lld_symbols.c checks what they hold.
 */
#include "host/lld.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/proc.h"
#include "cmdline/response.h"
#include "host/lld_inputs.h"
#include "input/linker_argv.h"
#include "state/tools.h"

#include <regex.h>
#include <stdlib.h>

/* How the linker would be run. */
struct call {
	const char *linker; /* NULL if it is not found */
	VEC(struct arg) args;
	const char *doubt;
};

static const struct arg *last_among(const struct call *call, const enum opt_id *options)
{
	for (size_t i = call->args.len; i--;)
		if (arg_among(&call->args.items[i], options))
			return &call->args.items[i];
	return NULL;
}

#define last_of(call, ...) last_among(call, OPTIONS(__VA_ARGS__))

/* ---- Which linker would run ---- */

static bool is_binary(const char *program, struct span *bytes)
{
	return program && file_map(program, bytes) && elf_machine(*bytes);
}

/* The system's own, which has the text that --version prints. A wrapper would not. */
static bool is_plain_gnu_ld(const char *program)
{
	struct span bytes;

	return is_binary(program, &bytes) && str_equal(path_dir(path_real(program)), "/usr/bin") &&
	       span_skip_past(bytes, 0, "GNU ld %s\n") < bytes.size;
}

/* LLVM installs ld.lld as a link to a program named lld. */
static bool is_plain_lld(const char *program)
{
	return is_binary(program, &(struct span){ 0 }) &&
	       str_equal(path_base(path_real(program)), "lld");
}

/* gcc runs collect2, which looks for the linker in the compiler's folders and then on PATH. */
static const char *linker_of_collect2(const struct call *call, const char *compiler_path)
{
	const struct arg *kind = last_of(call, LD_fuse_ld);
	const char *name = kind ? str_format("ld.%s", kind->value) : "ld", *path;
	struct args names = { 0 }, dirs = str_split(compiler_path ? compiler_path : "", ":");

	args_add(&names, "real-ld", "collect-ld", name);
	vec_each (candidate, &names)
		vec_each (dir, &dirs)
			if ((path = tool_find(path_join(dir, candidate))))
				return path;
	return tool_find(name);
}

/* With -###, a driver prints each command that it would run on a line that starts with a space. */
static struct args ask_driver(const struct args *command, struct call *call,
                              const char **compiler_path)
{
	struct command question = { 0 };
	struct args words = { 0 };
	const char *answer = "";

	args_append(&question.argv, command);
	args_add(&question.argv, "-###");
	if (proc_capture(&question, &answer) || strstr(answer, "warning: ") ||
	    strstr(answer, "--with-ld="))
		call->doubt = "the driver has a complaint, or a linker of its own";

	struct args lines = str_split(answer, "\n");

	vec_each (line, &lines) {
		if (str_after(line, "COMPILER_PATH="))
			*compiler_path = strchr(line, '=') + 1;
		if (line[0] != ' ')
			continue;
		if (words.len)
			call->doubt = "the driver does more than link";
		words = (struct args){ 0 };
		words_split(line, QUOTING_SHELL, &words);
	}
	return words;
}

static struct call find_call(const struct args *command)
{
	static const struct opt_table *const tables[] = { &linker_options, NULL };
	const char *compiler_path = getenv("COMPILER_PATH");
	struct call call = { 0 };
	struct args expanded = { 0 };
	struct args words = is_linker_program(command->items[0])
	                            ? *command
	                            : ask_driver(command, &call, &compiler_path);

	if (!words.len || !response_expand(&words, &expanded))
		return (struct call){ .doubt = "the driver does not show the linker's line" };
	for (size_t at = 1; at < expanded.len;) {
		struct arg arg = options_match(expanded.items + at, tables);

		at += arg.words[1] ? 2 : 1;
		vec_push(&call.args, arg);
	}
	call.linker = tool_find(words.items[0]);
	if (is_binary(call.linker, &(struct span){ 0 }) &&
	    str_equal(path_base(call.linker), "collect2"))
		call.linker = linker_of_collect2(&call, compiler_path);
	return call;
}

/* ---- Options ---- */

/* Whether GNU ld writes -rpath as DT_RPATH is set when it is built, and only a link shows it. */
static const char *rpath_style(const struct call *call)
{
	const char *path = call->linker ? temp_path("rpath.so") : NULL, *said;
	struct command probe = { 0 };
	struct span bytes;
	struct elf elf;

	if (!path)
		return NULL;
	args_add(&probe.argv, call->linker, "-shared", "-rpath", "/", "-lc", "-o", path);
	vec_each (arg, &call->args)
		if (arg_is(&arg, LD_library_path, LD_sysroot))
			arg_emit(&arg, &probe.argv);
	if (proc_capture(&probe, &said) || !file_map(path, &bytes) || elf_parse(bytes, &elf))
		return NULL;
	if (elf_dynamic_strings(&elf, DT_RUNPATH).len)
		return "--enable-new-dtags";
	return elf_dynamic_strings(&elf, DT_RPATH).len ? "--disable-new-dtags" : NULL;
}

/* Returns false if one of them is unknown. */
static bool add_defaults(const struct call *call, struct args *words)
{
	const struct arg *build_id = last_of(call, LD_build_id);

	/* GNU ld keeps the sections that __start_NAME refers to. */
	if (last_of(call, LD_gc_sections))
		args_add(words, "-z", "nostart-stop-gc");
	if (build_id && !*build_id->value)
		args_add(words, "--build-id=sha1");
	if (!last_of(call, LD_rpath, LD_R) ||
	    last_of(call, LD_enable_new_dtags, LD_disable_new_dtags))
		return true;

	const char *style = rpath_style(call);

	if (style)
		args_add(words, style);
	return style;
}

void lld_add_defaults(const struct args *command, struct args *words)
{
	struct call call = find_call(command);

	add_defaults(&call, words);
}

/* One version that lists its symbols and hides the rest. The linkers rank other patterns apart. */
static bool is_plain_version_script(const char *path)
{
	const char *text = path_is_file(path) ? file_text(path) : NULL;
	struct args words = str_split(text ? text : "", " \t\r\n");
	regex_t plain;

	if (regcomp(&plain,
	            "^[A-Za-z0-9_.]*[{]global:(extern\"C\"[{]|[A-Za-z0-9_]+[*]?;|[}];)+local:[*];[}"
	            "];$",
	            REG_EXTENDED | REG_NOSUB))
		return false;

	bool matches = !regexec(&plain, args_join(&words, ""), 0, NULL, 0);

	regfree(&plain);
	return matches;
}

/* The options that have no effect on a link without LTO objects, or whose work is done here. */
static bool is_needless(const struct arg *arg)
{
	return arg_is(arg, LD_plugin_opt, LD_fuse_ld, LD_rpath_link, LD_dependency_file) ||
	       (arg_is(arg, LD_plugin) &&
	        str_among(path_base(arg->value), "liblto_plugin.so LLVMgold.so")) ||
	       (arg_is(arg, LD_sysroot) && str_equal(arg->value, "/")) ||
	       str_after(arg->words[0], "-flto") || str_equal(arg->words[0], "-fno-lto");
}

static bool means_the_same(const struct arg *arg, bool shared)
{
	switch (arg->spec ? arg->spec->id : OPTION_NONE) {
	case LD_m:
		return str_equal(arg->value, "elf_x86_64");
	case LD_z:
		return str_among(arg->value, "relro norelro now lazy defs noexecstack origin "
		                             "nodelete text separate-code");
	case LD_library_path:
		return !strchr("=$", arg->value[0]);
	case LD_script: /* the one that placement.c writes for both linkers */
		return temp_in_use() && str_after(arg->value, temp_dir()) &&
		       str_ends(arg->value, "/device-code.ld");
	case LD_version_script:
		return shared && is_plain_version_script(arg->value);
	case LD_exclude_libs:
		return shared && str_equal(arg->value, "ALL");
	case LD_wrap: /* ours, for functions that the CUDA runtime never calls itself */
		return str_among(arg->value,
		                 "__cudaPushCallConfiguration __cudaPopCallConfiguration "
		                 "__cudaRegisterFunction __cudaRegisterVar "
		                 "__cudaRegisterManagedVar __cudaInitModule");
	case LD_soname:
	case LD_h:
		return shared;
	default:
		return arg_is(arg, LD_output, LD_shared, LD_pie, LD_no_pie, LD_dynamic_linker,
		              LD_build_id, LD_eh_frame_hdr, LD_hash_style, LD_O, LD_undefined,
		              LD_rpath, LD_enable_new_dtags, LD_disable_new_dtags,
		              LD_export_dynamic, LD_gc_sections, LD_no_undefined,
		              LD_allow_shlib_undefined, LD_strip_all, LD_strip_debug,
		              LD_fatal_warnings);
	}
}

/* Sorts the line into what the inputs depend on, and the options that go to lld. */
static void read_options(const struct call *call, struct ld_inputs *inputs,
                         struct ld_symbols *symbols, struct args *out)
{
	const struct arg *kind = last_of(call, LD_shared, LD_pie, LD_no_pie);
	const char *run_path = getenv("LD_RUN_PATH");

	symbols->shared = kind && arg_is(kind, LD_shared);
	symbols->pie = kind && arg_is(kind, LD_pie);
	symbols->checks_libraries = !symbols->shared && !last_of(call, LD_allow_shlib_undefined);
	if (!symbols->shared) {
		if (last_of(call, LD_shared) || !last_of(call, LD_dynamic_linker))
			ld_doubt(symbols, "the output is neither a dynamic program nor a library");
		ld_add_root(symbols, "_start");
	}
	vec_each (arg, &call->args) {
		if (arg_is(&arg, LD_library_path))
			args_add(&inputs->dirs, arg.value);
		else if (arg_is(&arg, LD_rpath_link))
			args_add(&inputs->rpath_links, arg.value);
		else if (arg_is(&arg, LD_undefined))
			ld_add_root(symbols, arg.value);
		else if (arg_is(&arg, LD_wrap))
			map_add(&symbols->wrapped, arg.value, arg.value);
		else if (arg_is(&arg, LD_z) && str_equal(arg.value, "noexecstack"))
			symbols->no_executable_stack = true;

		if (is_needless(&arg))
			continue;
		if (arg_is(&arg, LD_rpath))
			args_add_new(&inputs->rpaths, arg.value);
		else if (arg.role == ROLE_INPUT || arg.role == ROLE_LIBRARY ||
		         arg.role == ROLE_MODE)
			vec_push(&inputs->line, arg);
		else if (means_the_same(&arg, symbols->shared))
			arg_emit(&arg, out);
		else
			ld_doubt(symbols, "the line has %s", arg.words[0]);
	}
	if (inputs->rpaths.len)
		args_add(out, "-rpath", args_join(&inputs->rpaths, ":"));
	else if (run_path && *run_path)
		ld_doubt(symbols, "LD_RUN_PATH is set");
	if (getenv("GNUTARGET") || (getenv("LDEMULATION") && !last_of(call, LD_m)))
		ld_doubt(symbols, "the environment chooses the output's format");
}

/* lld would list the copies that it is given, and not the user's archives. */
static bool write_dependencies(const char *path, const char *output, const struct args *files)
{
	struct buf text = { 0 };

	buf_format(&text, "%s: \\\n  %s\n", output, args_join(files, " \\\n  "));
	vec_each (file, files)
		buf_format(&text, "\n%s:\n", file);

	struct pieces contents = pieces_of(buf_span(&text));

	return (!path_exists(path) || path_is_file(path)) && file_try_write(path, &contents);
}

const char *lld_difference(const struct args *command, struct args *replacement)
{
	const char *lld = tool_find("ld.lld");
	struct ld_symbols symbols = { 0 };
	struct ld_inputs inputs = { 0 };
	struct args words = { 0 };

	if (!is_plain_lld(lld))
		return lld ? str_format("%s may be a wrapper", lld) : "it is not installed";
	if (!is_binary(tool_find(command->items[0]), &(struct span){ 0 }))
		return str_format("%s is a script, which may do more than link", command->items[0]);

	struct call call = find_call(command);
	const struct arg *output = last_of(&call, LD_output);
	const struct arg *dependencies = last_of(&call, LD_dependency_file);

	if (call.doubt)
		return call.doubt;
	if (!is_plain_gnu_ld(call.linker))
		return str_format("%s is not the system's plain GNU ld",
		                  call.linker ? call.linker : "ld");

	/* The libraries' undefined symbols are checked here, by GNU ld's rules. */
	args_add(&words, lld, "--fatal-warnings", "--allow-shlib-undefined");

	/* As GNU ld does on x86-64, this keeps data out of the pages that can be executed. */
	args_add(&words, "-z", "separate-code");
	read_options(&call, &inputs, &symbols, &words);
	if (!symbols.doubt)
		ld_resolve_inputs(&inputs, &symbols, &words);
	if (symbols.doubt)
		return symbols.doubt;
	if (!add_defaults(&call, &words))
		return "GNU ld's kind of rpath is unknown";
	if (dependencies && !write_dependencies(dependencies->value,
	                                        output ? output->value : "a.out", &inputs.files))
		return str_format("%s cannot be written", dependencies->value);
	*replacement = words;
	return NULL;
}
