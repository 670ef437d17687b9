#include "input/script.h"

#include <ctype.h>

#define PUNCTUATION "(){},;"

struct lexer {
	struct span text;
	size_t at;
};

struct token {
	const char *text; /* NULL at the end */
	bool quoted;
	size_t offset, size;
};

static void skip_blanks(struct lexer *lexer)
{
	for (struct span rest; (rest = span_after(lexer->text, lexer->at)).size;) {
		if (span_starts(rest, "/*"))
			lexer->at = span_skip_past(lexer->text, lexer->at + 2, "*/");
		else if (rest.data[0] == '#')
			lexer->at = span_skip_past(lexer->text, lexer->at, "\n");
		else if (isspace(rest.data[0]) || !rest.data[0])
			lexer->at++;
		else
			return;
	}
}

static struct token next(struct lexer *lexer)
{
	const unsigned char *text = lexer->text.data;

	skip_blanks(lexer);
	if (lexer->at >= lexer->text.size)
		return (struct token){ 0 };

	struct token token = { .offset = lexer->at, .quoted = text[lexer->at] == '"' };

	if (token.quoted)
		lexer->at = span_skip_past(lexer->text, lexer->at + 1, "\"");
	else if (strchr(PUNCTUATION, text[lexer->at]))
		lexer->at++;
	else
		while (lexer->at < lexer->text.size && !isspace(text[lexer->at]) &&
		       !strchr(PUNCTUATION "\"", text[lexer->at]))
			lexer->at++;

	token.size = lexer->at - token.offset;
	token.text = token.quoted && token.size > 1
	                     ? str_copy(text + token.offset + 1, token.size - 2)
	                     : str_copy(text + token.offset, token.size);
	return token;
}

static bool is(struct token token, const char *words)
{
	return token.text && !token.quoted && str_among(token.text, words);
}

static void add(struct script *script, enum script_item_kind kind, struct token token)
{
	vec_push(&script->items, (struct script_item){ .kind = kind,
	                                               .name = token.text,
	                                               .offset = token.offset,
	                                               .size = token.size });
}

/* Reads the names between parentheses. */
static void read_list(struct lexer *lexer, struct script *script, enum script_item_kind kind)
{
	struct token token = next(lexer);

	for (size_t depth = is(token, "("); depth && (token = next(lexer)).text;) {
		depth += (size_t)is(token, "(") - (size_t)is(token, ")");
		if (!is(token, "( ) , AS_NEEDED"))
			add(script, kind, token);
	}
}

struct script script_parse(struct span text)
{
	struct lexer lexer = { .text = text };
	struct script script = { 0 };

	for (struct token token; (token = next(&lexer)).text;) {
		if (is(token, "GROUP")) {
			add(&script, SCRIPT_GROUP_START, token);
			read_list(&lexer, &script, SCRIPT_FILE);
			add(&script, SCRIPT_GROUP_END, token);
		} else if (is(token, "INPUT STARTUP")) {
			read_list(&lexer, &script, SCRIPT_FILE);
		} else if (is(token, "SEARCH_DIR")) {
			read_list(&lexer, &script, SCRIPT_SEARCH_DIR);
		} else if (is(token, "EXTERN ENTRY")) {
			read_list(&lexer, &script, SCRIPT_ROOT);
		} else if (is(token, "INCLUDE") && (token = next(&lexer)).text) {
			add(&script, SCRIPT_INCLUDE, token);
		} else if (is(token, "VERSION") && !script.versions_at) {
			struct lexer ahead = lexer;

			script.versions_at = is(next(&ahead), "{") ? ahead.at : 0;
		} else {
			script.places_sections |= is(token, "SECTIONS");
		}
	}
	return script;
}

/* Just past `label:` if that is what stands here; else 0. */
static size_t past_label(struct lexer lexer, const char *label)
{
	skip_blanks(&lexer);
	if (!span_starts(span_after(lexer.text, lexer.at), label))
		return 0;
	lexer.at += strlen(label);
	skip_blanks(&lexer);
	return span_starts(span_after(lexer.text, lexer.at), ":") ? lexer.at + 1 : 0;
}

struct pieces script_with_exports(struct span text, size_t versions_at, const struct args *names)
{
	struct lexer lexer = { .text = text, .at = versions_at };
	struct pieces copy = { 0 };
	struct token token;

	while ((token = next(&lexer)).text && !is(token, "{"))
		;
	if (!token.text)
		return pieces_of(text);

	size_t global = past_label(lexer, "global"), at = global ? global : lexer.at;
	const char *label = past_label(lexer, "local") ? " global:" : "";

	pieces_add(&copy, span_of(text.data, at));
	pieces_add(&copy, span_of_str(str_format("%s %s;", label, args_join(names, "; "))));
	pieces_add(&copy, span_after(text, at));
	return copy;
}
