/* Words survive quoting, and any list of them parses in each syntax. */
#include "fuzz.h"

#include "base/words.h"
#include "cmdline/line.h"

static void fuzz(struct span input)
{
	static const struct opt_table *const linker[] = { &linker_options, NULL };

	/* Without slashes, a response file can only be in the fuzzer's own folder. */
	const char *text = str_replace(str_copy(input.data, input.size), "/", "_");
	struct args words = { 0 };
	struct line line;

	for (enum quoting quoting = QUOTING_GNU; quoting <= QUOTING_NVCC; quoting++) {
		words = (struct args){ 0 };
		words_split(text, quoting, &words);
		vec_each (word, &words) {
			struct args again = { 0 };

			require(words_split(words_quote(word, quoting), quoting, &again));
			require(again.len == 1 && str_equal(again.items[0], word));
		}
	}
	for (enum syntax syntax = SYNTAX_NVCC; syntax <= SYNTAX_EITHER; syntax++)
		if (line_parse(&words, syntax, &line))
			vec_each (item, &line.items)
				arg_list(&item->arg);
	for (size_t i = 0; i < words.len; i++)
		require(options_match(words.items + i, linker).value);
}
