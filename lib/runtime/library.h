/*
 * What a shared library that rdcwrap links says about its device code, and how a later link takes
 * it over. Files from different builds of rdcwrap meet here at load time, so a change to the layout
 * or to what goes into a digest needs a new LIBRARY_FORMAT.
 *
 * The compiler's way to find a module is its id, which comes from the source's path and from the
 * first external symbol, on the host too. So ids say nothing about the code. A library has an
 * identity instead: a digest of its device code with the ids left out.
 *
 * The library has a weak reference to a function named LIBRARY_TAKER and that identity, and a link
 * that takes it over defines the function. As the library does not define it, neither -Bsymbolic
 * nor a version script can bind or hide the reference.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* For the runtime's symbols that must not reach beyond their own file. */
#define HIDDEN __attribute__((visibility("hidden")))

/* Starts the name of a function that the link's objects call in place of the one that it ends in.
 */
#define STAND_IN "rdcwrap_in_place_of_"

#define LIBRARY_SECTION ".rdcwrap.library"
#define LIBRARY_FORMAT 2
#define LIBRARY_TAKER "rdcwrap_takes_over_"

/*
 * A library that has another CUDA runtime than its taker may need one of these sections, which say
 * how it was linked. cuda/two_runtimes.c has the reasons.
 */
#define LIBRARY_NO_LOOKUPS ".rdcwrap.no_lookups" /* its host code names no variable to CUDA */
#define LIBRARY_FINDS_MANAGED ".rdcwrap.managed" /* it has runtime/managed.c */
#define LIBRARY_NO_SUCH_SECTION ".rdcwrap.never" /* for where nothing would help */

#define ONE_RUNTIME "link them all with the shared CUDA runtime (-cudart shared, or -lcudart)"

/* The static runtime's functions are hidden, so a file imports these only from the shared one. */
static const char *const shared_runtime_imports[] = { "__cudaRegisterF", "__cudaRegisterVar",
	                                              "__cudaRegisterManagedVar" };

/* The rank of a module that has no device code, and so is no part of the identity. */
#define LIBRARY_NO_RANK UINT64_MAX

struct library_table;
struct library_module;

/* A module's constructor calls this, under the name __cudaRegisterLinkedBinary<id>. */
typedef void module_entry(void (*register_symbols)(void **handle), const void *wrapper,
                          const char *id, void (*unused)(void *));

/* Registers the module with the taker's image. Returns false if it is some other library's. */
typedef bool library_taker(struct library_table *library, const struct library_module *module,
                           void (*register_symbols)(void **handle));

/* A module's code for one arch. Only two of the same target can be compared. */
struct library_code {
	uint64_t target, digest;
};

struct library_module {
	uint64_t id, codes; /* their offsets from the table */
	uint64_t code_count;
	uint64_t rank;      /* its place in the order of digests, which every build has alike */
	module_entry *home; /* its entry in the library's own device link */
};

/* A name that cuda/apart.c has changed differs from its old one in the first two bytes. */
#define RENAMED_TAG_SIZE 2

/* How the taker's image spells the names that a module registers. */
struct takers_names {
	const char *own_id, *takers_id; /* if it knew the module by another id */
	const char *const *renamed;     /* those that may differ, in the order of renamed_compare */
	uint64_t renamed_count;
};

/* It is the whole of LIBRARY_SECTION, with the modules' codes and ids at the end. */
struct library_table {
	uint64_t format;
	uint64_t identity;
	library_taker *taker; /* NULL if nothing in the process takes it over */

	struct takers_names names; /* only while a module registers with the taker */

	uint64_t module_count;
	struct library_module modules[]; /* sorted by id */
};

/*
 * clang makes a name private by ending it in one of two words and a hash of the compile's path and
 * options. Gives the size of the name without that hash.
 */
static inline size_t clang_name_stem(const char *name, size_t size)
{
	const size_t word = strlen("__intern__");
	size_t stem = size;

	while (stem && name[stem - 1] && strchr("0123456789abcdef", name[stem - 1]))
		stem--;
	return stem >= word && (!memcmp(name + stem - word, "__intern__", word) ||
	                        !memcmp(name + stem - word, "__static__", word))
	               ? stem
	               : size;
}

/* For pointers to two mangled names. It ignores the tag, and clang's hash. */
static inline int renamed_compare(const void *a, const void *b)
{
	const char *one = *(const char *const *)a + RENAMED_TAG_SIZE,
		   *other = *(const char *const *)b + RENAMED_TAG_SIZE;
	size_t size = clang_name_stem(one, strlen(one)),
	       other_size = clang_name_stem(other, strlen(other));

	return size == other_size ? memcmp(one, other, size) : size < other_size ? -1 : 1;
}

/* How nvcc makes a name private to its module: a prefix, a length, a word and the id. */
static const struct private_form {
	const char *prefix, *word;
	bool length_has_word;
} private_forms[] = {
	{ .prefix = "__nv_static_", .word = "_" },
	{ .prefix = "", .word = "_INTERNAL", .length_has_word = true },
	{ .prefix = "", .word = "_GLOBAL__N_", .length_has_word = true },
};

/* Enough for all of that but the id. */
#define PRIVATE_FORM_SIZE 48

static inline size_t private_form_write(const struct private_form *form, const char *id, char *out)
{
	return (size_t)snprintf(out, PRIVATE_FORM_SIZE, "%s%zu%s", form->prefix,
	                        strlen(id) + (form->length_has_word ? strlen(form->word) : 0),
	                        form->word);
}

/*
 * Hands `emit` the text in pieces, as nvcc would have spelt it had the module's id been `to`
 * rather than `from`. Returns whether it has any private name.
 */
static inline bool private_names_respell(const char *text, size_t size, const char *from,
                                         const char *to,
                                         void (*emit)(const char *piece, size_t size, void *data),
                                         void *data)
{
	const char *end = text + size, *done = text, *hit;
	char form[PRIVATE_FORM_SIZE];

	for (const char *at = text;
	     *from && at < end && (hit = memmem(at, (size_t)(end - at), from, strlen(from)));) {
		at = hit + strlen(from);
		for (size_t i = 0; i < sizeof(private_forms) / sizeof(*private_forms); i++) {
			size_t length = private_form_write(&private_forms[i], from, form);

			if (length > (size_t)(hit - done) ||
			    memcmp(hit - length, form, length) != 0)
				continue;
			emit(done, (size_t)(hit - done) - length, data);
			emit(form, private_form_write(&private_forms[i], to, form), data);
			emit(to, strlen(to), data);
			done = at;
			break;
		}
	}
	emit(done, (size_t)(end - done), data);
	return done != text;
}
