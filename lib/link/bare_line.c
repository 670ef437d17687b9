#include "link/bare_line.h"

#include "base/path.h"
#include "cmdline/response.h"
#include "state/tools.h"

#define LIST "-Wl,"
#define NO_START_FILES "-nostartfiles"

#define DRIVER_LIBRARIES                                                                      \
	"-lc -lm -lpthread -lgcc -lgcc_s -lgcc_s_asneeded -lgcc_eh -latomic_asneeded -lgcov " \
	"-lstdc++ -lc++ -lc++abi -lunwind -lgomp -lgfortran -lquadmath"
#define OPENERS "--start-group --push-state -Bstatic"
#define CLOSERS "--end-group --pop-state -Bdynamic"

bool bare_is_linker(const char *program)
{
	const char *name = path_base(program);

	return str_among(name, "collect2 ld mold") || str_after(name, "ld.") ||
	       str_ends(name, "-ld") || strstr(name, "-ld.");
}

/* One word for one, so that the frame can be found again. */
bool bare_line_parse(const struct args *words, struct line *out)
{
	struct args expanded = { 0 }, wrapped = { 0 };
	bool names_output = false;

	if (!response_expand(words, &expanded))
		return false;
	vec_each (word, &expanded) {
		if (names_output || str_equal(word, "-o") || str_after(word, "-fuse-ld="))
			args_add(&wrapped, word);
		else if (*word && !strchr(word, ','))
			args_add(&wrapped, str_format(LIST "%s", word));
		else
			args_add(&wrapped, str_format("--for-linker=%s", word));
		names_output = !names_output && str_equal(word, "-o");
	}
	return line_parse(&wrapped, SYNTAX_GCC, out);
}

static bool is_runtime_object(const char *word, const char *stems)
{
	const char *name = path_base(word), *own = str_after(name, "clang_rt.");

	if (own)
		name = own;
	return strchr(word, '/') && str_ends(name, ".o") &&
	       str_among(str_copy(name, strcspn(name, "-.")), stems);
}

static bool is_start_file(const char *word)
{
	return is_runtime_object(word,
	                         "crt1 Scrt1 gcrt1 rcrt1 grcrt1 crti crtbegin crtbeginS crtbeginT");
}

static bool is_driver_ending(const char *word)
{
	return str_among(word, DRIVER_LIBRARIES) || str_after(path_base(word), "libclang_rt.") ||
	       is_runtime_object(word, "crtend crtendS crtn crtfastmath crtoffloadend");
}

static const char *unwrapped(const char *word)
{
	return str_after(word, LIST) ? word + strlen(LIST) : "";
}

/* The ending may take in some of the user's libraries, but never half of a pair of switches. */
static size_t find_ending(const struct args *words)
{
	size_t start = words->len, depth = 0;

	for (size_t at = words->len; at--;) {
		const char *word = unwrapped(words->items[at]);

		if (str_among(word, CLOSERS))
			depth++;
		else if (str_among(word, OPENERS) && depth)
			depth--;
		else if (str_among(word, "--as-needed --no-as-needed"))
			continue;
		else if (!is_driver_ending(word))
			break;
		if (!depth)
			start = at;
	}
	return start;
}

struct args bare_unframe(const struct args *words, struct bare_frame *frame)
{
	size_t ending = find_ending(words);
	struct args rest = { 0 };

	for (size_t at = 0; at < words->len; at++) {
		const char *word = words->items[at];

		if (at >= ending)
			args_add(&frame->last, word);
		else
			args_add(is_start_file(unwrapped(word)) ? &frame->first : &rest, word);
	}
	if (!frame->first.len)
		args_add(&rest, NO_START_FILES);
	return rest;
}

/* A linker of another kind is looked for beside this one first, with its target's prefix. */
static const char *other_linker(const char *linker, const char *kind)
{
	const char *base = path_base(linker), *prefix_end = strstr(base, "-ld"), *path;
	const char *name =
		str_format("%.*sld.%s", prefix_end ? (int)(prefix_end + 1 - base) : 0, base, kind);

	if ((path = tool_find(path_join(path_dir(linker), name))) || (path = tool_find(name)))
		return path;
	return name;
}

struct command bare_command(const char *linker, const struct args *words)
{
	static const struct opt_table *const tables[] = { &gcc_options, NULL };
	bool chooses_itself = str_equal(path_base(linker), "collect2");
	struct command command = { 0 };

	args_add(&command.argv, linker);
	for (size_t at = 0; at < words->len;) {
		struct arg arg = options_match(words->items + at, tables);

		at += arg.words[1] ? 2 : 1;
		if (arg.role == ROLE_LINKER_LIST) {
			struct args list = str_split(arg.value, ",");

			args_append(&command.argv, &list);
		} else if (arg.role == ROLE_LINKER_WORD) {
			args_add(&command.argv, arg.value);
		} else if (arg_is(&arg, "-fuse-ld") && !chooses_itself) {
			command.argv.items[0] = other_linker(linker, arg.value);
		} else if (!arg_is(&arg, NO_START_FILES)) {
			arg_emit(&arg, &command.argv);
		}
	}
	return command;
}
