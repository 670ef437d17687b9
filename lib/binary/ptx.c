/*
 * A declaration is directives, perhaps a return parameter in parentheses, and a name. A body or a
 * first value may follow:
 *
 *     .visible .func (.param .b32 r) f(.param .b32 x) { ... call.uni (r), g, (x); ... }
 *     .global .align 8 .u64 table[1] = {g};
 *
 * A name is declared before it is used, so one pass finds every use. A function's name after `call`
 * is a call, and anywhere else it is the function's address.
 */
#include "binary/ptx.h"

#include "base/hash.h"
#include "base/map.h"

#include <ctype.h>
#include <stdlib.h>

struct reader {
	struct span text;
	enum gpu_depth depth;
	size_t at;
	struct span token;  /* a word, or one other character; empty at the end */
	struct map indexes; /* name -> its index in the code */
	struct buf name;
	struct gpu_code code;
};

static bool is_word(unsigned char c)
{
	return isalnum(c) || c == '_' || c == '$' || c == '.' || c == '%';
}

static void skip_past(struct reader *reader, const char *end)
{
	reader->at = span_skip_past(reader->text, reader->at, end);
}

/* Moves to the next token, past spaces, comments and strings. Returns false at the end. */
static bool advance(struct reader *reader)
{
	const unsigned char *text = reader->text.data;
	size_t size = reader->text.size;

	while (reader->at < size) {
		size_t start = reader->at++;
		unsigned char c = text[start], next = reader->at < size ? text[reader->at] : 0;

		if (c == '"') {
			skip_past(reader, "\"");
		} else if (c == '/' && (next == '/' || next == '*')) {
			reader->at++;
			skip_past(reader, next == '*' ? "*/" : "\n");
		} else if (c > ' ') {
			while (is_word(c) && reader->at < size && is_word(text[reader->at]))
				reader->at++;
			reader->token = span_of(text + start, reader->at - start);
			return true;
		}
	}
	reader->token = span_of("", 0);
	return false;
}

static bool starts(const struct reader *reader, const char *prefix)
{
	return span_starts(reader->token, prefix);
}

static bool is(const struct reader *reader, const char *word)
{
	return reader->token.size == strlen(word) && starts(reader, word);
}

/* Valid until the next call. */
static const char *token_text(struct reader *reader)
{
	reader->name.len = 0;
	buf_add(&reader->name, reader->token.data, reader->token.size);
	return buf_text(&reader->name);
}

/* Registers, numbers, directives and instructions with a suffix are not. */
static bool is_name(const struct reader *reader)
{
	unsigned char first = reader->token.data[0];

	return (isalpha(first) || first == '_' || first == '$') &&
	       !memchr(reader->token.data, '.', reader->token.size);
}

/* What is left of the token without the numbers that depend on its function's place in the file. */
static struct span stable_part(const struct reader *reader)
{
	struct span token = reader->token;

	if (starts(reader, "__local_depot") || starts(reader, "$L__func_") ||
	    starts(reader, "$L__tmp") || starts(reader, "$L__info_string"))
		return span_of(token.data, strlen("$L__"));
	if (starts(reader, "prototype_"))
		return span_of(token.data, strlen("prototype_"));
	if (span_skip_past(token, 0, "_param_") < token.size) /* after the function's name */
		return span_after(token, span_skip_past(token, 0, "_param_"));
	if (starts(reader, "$L__BB"))
		return span_after(token, (size_t)((const unsigned char *)memrchr(token.data, '_',
		                                                                 token.size) -
		                                  token.data));
	return token;
}

static bool is_skipped(const struct reader *reader, const struct gpu_symbol *symbol)
{
	return symbol->kind == GPU_KERNEL && reader->depth == GPU_WITHOUT_KERNELS;
}

static void use(struct reader *reader, struct gpu_symbol *user, size_t index, bool is_call)
{
	enum gpu_kind kind = reader->code.symbols.items[index].kind;

	reader->code.symbols.items[index].is_used = true;
	reader->code.uses_pointers |= !is_call && (kind == GPU_FUNCTION || kind == GPU_KERNEL);
	if (!is_skipped(reader, user))
		vec_push(&user->uses, index);
}

/* From just after a `{` to its `}`, or from just after a `=` to the `;`. */
static void read_body(struct reader *reader, struct gpu_symbol *symbol, size_t depth)
{
	bool is_value = !depth, in_call = false;
	size_t start = reader->at;

	while (advance(reader)) {
		const size_t *index =
			is_name(reader) ? map_get(&reader->indexes, token_text(reader)) : NULL;

		depth += is(reader, "{");
		depth -= depth && is(reader, "}");
		if (!depth && (!is_value || is(reader, ";")))
			break;
		if (is(reader, ".loc")) {
			skip_past(reader, "\n");
			continue;
		}
		in_call = is(reader, "call") || starts(reader, "call.") ||
		          (in_call && !is(reader, ";"));
		reader->code.uses_pointers |=
			is(reader, ".callprototype") || is(reader, ".calltargets");
		reader->code.is_incomplete |= is(reader, ".global") || is(reader, ".const");
		if (index)
			use(reader, symbol, *index, in_call);
		if (!is_skipped(reader, symbol))
			symbol->digest = hash_mix(symbol->digest,
			                          index ? span_of_str("&") : stable_part(reader));
	}
	if (!is_value)
		symbol->size = reader->at - start;
}

static uint64_t token_number(struct reader *reader)
{
	bool is_float = starts(reader, "0f") || starts(reader, "0d");

	return strtoull(token_text(reader) + (is_float ? 2 : 0), NULL, is_float ? 16 : 0);
}

/*
 * Reads ahead, from just after a `=`, as in `{1, -2, 0f3F800000, generic(table)+4};`. A number
 * before an address, as in `0xFF00(table)`, only picks a byte of that.
 */
static void read_value(struct reader reader, struct gpu_symbol *variable, uint64_t element_size)
{
	size_t size = element_size < sizeof(uint64_t) ? element_size : sizeof(uint64_t);
	uint64_t offset = 0, number = 0;
	const size_t *target = NULL;
	bool is_negative = false;

	reader.name = (struct buf){ 0 };
	while (advance(&reader)) {
		if (is_name(&reader)) {
			target = map_get(&reader.indexes, token_text(&reader));
			number = 0;
		} else if (isdigit(reader.token.data[0])) {
			number = is_negative ? -token_number(&reader) : token_number(&reader);
		}
		is_negative = is(&reader, "-");
		if (!is(&reader, ",") && !is(&reader, ";"))
			continue;
		if (target)
			vec_push(&variable->pointers,
			         (struct gpu_pointer){ offset, *target, number });
		else
			gpu_add_to_value(variable, offset, span_of(&number, size));
		if (is(&reader, ";"))
			break;
		offset += element_size;
		number = 0;
		target = NULL;
	}
}

/* Takes in a token of `.maxntid 256, 1, 1 .minnctapersm 2`. Gives the bound that it is about. */
static uint64_t *read_bound(struct reader *reader, struct gpu_bounds *bounds, uint64_t *bound)
{
	if (bound && isdigit(reader->token.data[0]))
		*bound = (*bound ? *bound : 1) * token_number(reader);
	if (!starts(reader, "."))
		return bound;
	if (is(reader, ".maxntid") || is(reader, ".reqntid"))
		return &bounds->threads;
	if (is(reader, ".minnctapersm"))
		return &bounds->blocks;
	return is(reader, ".maxnreg") ? &bounds->registers : NULL;
}

/* Gives the symbol's place in the code. A definition replaces an earlier declaration. */
static struct gpu_symbol *declare(struct reader *reader, struct gpu_symbol symbol)
{
	symbol.name = str_copy(reader->token.data, reader->token.size);

	size_t **index = (void *)map_slot(&reader->indexes, symbol.name);

	if (!*index) {
		*index = arena_copy(&reader->code.symbols.len, sizeof(size_t));
		vec_push(&reader->code.symbols, symbol);
	} else if (symbol.linkage != GPU_EXTERN) {
		symbol.is_used = reader->code.symbols.items[**index].is_used;
		reader->code.symbols.items[**index] = symbol;
	}
	return &reader->code.symbols.items[**index];
}

static void skip_group(struct reader *reader, const char *open, const char *close)
{
	for (size_t depth = 1; depth && advance(reader);)
		depth = depth + is(reader, open) - is(reader, close);
}

/* What follows a name: dimensions or parameters, then the end, a value or a body. */
static void read_rest(struct reader *reader, struct gpu_symbol *symbol)
{
	bool is_data = symbol->kind == GPU_VARIABLE || symbol->kind == GPU_SHARED;
	uint64_t element_size = symbol->size, *bound = NULL;

	while (advance(reader) && !is(reader, ";")) {
		if (is(reader, "(")) {
			skip_group(reader, "(", ")");
		} else if (is(reader, "[") && advance(reader)) {
			symbol->size *= strtoull(token_text(reader), NULL, 0);
		} else if (is(reader, "=") || is(reader, "{")) {
			if (is(reader, "=") && reader->depth == GPU_WITH_KERNELS)
				read_value(*reader, symbol, element_size);
			read_body(reader, symbol, is(reader, "{"));
			return;
		} else if (is_data && is(reader, ",")) {
			reader->code.is_incomplete = true; /* several names at once */
		} else if (symbol->kind == GPU_KERNEL && !is_skipped(reader, symbol)) {
			symbol->digest = hash_mix(symbol->digest, reader->token);
			bound = read_bound(reader, &symbol->bounds, bound);
		}
	}
}

static void read_directive(struct reader *reader, struct gpu_symbol *symbol, bool *is_constant)
{
	const char *word = token_text(reader);

	if (str_among(word, ".visible .weak .common .extern"))
		symbol->linkage = word[1] == 'v'   ? GPU_STRONG
		                  : word[1] == 'e' ? GPU_EXTERN
		                                   : GPU_WEAK;
	else if (str_among(word, ".func .entry"))
		symbol->kind = word[1] == 'f' ? GPU_FUNCTION : GPU_KERNEL;
	else if (str_among(word, ".global .const .shared"))
		symbol->kind = word[1] == 's' ? GPU_SHARED : GPU_VARIABLE;
	else if (word[1] && strchr("bfsu", word[1]) && isdigit((unsigned char)word[2]))
		symbol->size = strtoul(word + 2, NULL, 10) / 8;
	*is_constant |= str_equal(word, ".const");
	reader->code.is_incomplete |= str_equal(word, ".alias");
}

struct gpu_code ptx_parse(struct span text, enum gpu_depth depth)
{
	struct reader reader = { .text = text, .depth = depth };
	struct gpu_symbol next = { 0 };
	bool is_constant = false;

	while (advance(&reader)) {
		if (is(&reader, ".attribute") && advance(&reader) && advance(&reader)) {
			next.is_managed = is(&reader, ".managed");
			skip_group(&reader, "(", ")");
		} else if (is(&reader, "(")) {
			skip_group(&reader, "(", ")");
		} else if (is(&reader, "{")) {
			skip_group(&reader, "{", "}"); /* a section of debug information */
		} else if (starts(&reader, ".")) {
			read_directive(&reader, &next, &is_constant);
		} else if (next.kind != GPU_OTHER && is_name(&reader)) {
			struct gpu_symbol *symbol = declare(&reader, next), unused = next;

			read_rest(&reader, next.linkage == GPU_EXTERN ? &unused : symbol);
			if (is_constant && next.linkage != GPU_EXTERN)
				reader.code.constant_bytes += align_up(symbol->size, 8);
			next = (struct gpu_symbol){ 0 };
			is_constant = false;
		}
	}
	return reader.code;
}
