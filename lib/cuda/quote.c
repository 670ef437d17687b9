#include "cuda/quote.h"

#include "base/words.h"

static const char *escape(const char *text, const char *specials)
{
	struct buf out = { 0 };

	for (; *text; text++) {
		if (strchr(specials, *text))
			buf_char(&out, '\\');
		buf_char(&out, *text);
	}
	return buf_text(&out);
}

/* nvcc splits these lists at commas, and takes one layer of backslashes off. */
static const char *as_list_item(const char *text)
{
	return escape(text, "\\,\"");
}

/* The shell gets the word bare. */
const char *quote_tool_word(const char *text)
{
	return as_list_item(words_quote(text, QUOTING_SHELL));
}

/* The shell gets the rest in double quotes, and nvcc escapes any of those inside. */
const char *quote_file(const char *text)
{
	return escape(text, "\\$`");
}

const char *quote_macro(const char *text)
{
	return as_list_item(quote_file(text));
}

/*
 * In these lists a backslash protects nothing, and double quotes protect commas and vanish. nvcc
 * escapes a dollar rightly, and a single quote wrongly. So neither kind of quote can be written,
 * and the shell has to print it.
 */
const char *quote_header_path(const char *text)
{
	text = escape(text, "\\`");
	text = str_replace(str_replace(text, "'", "`printf \\\\\\\\47`"), "\"",
	                   "`printf \\\\\\\\42`");
	return strchr(text, ',') ? str_format("\"%s\"", text) : text;
}
