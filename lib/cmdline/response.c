#include "cmdline/response.h"

#include "base/diag.h"
#include "base/file.h"
#include "base/path.h"

#include <errno.h>

bool response_read(const char *path, enum quoting quoting, int depth, struct response_budget *used,
                   struct args *out)
{
	size_t before = out->len;

	if (depth >= RESPONSE_DEPTH_LIMIT)
		return fail("%s: response files nest more than %d deep; break the loop among them",
		            path, RESPONSE_DEPTH_LIMIT);

	const char *text = file_text(path);

	if (!text)
		return fail("%s: cannot read the response file: %s", path, strerror(errno));
	words_split(text, quoting, out);
	used->words += out->len - before;
	if (++used->files > RESPONSE_FILE_LIMIT || used->words > RESPONSE_WORD_LIMIT)
		return fail("%s: the command line has more than %d response files or %d words; "
		            "look for files that name each other",
		            path, RESPONSE_FILE_LIMIT, RESPONSE_WORD_LIMIT);
	return true;
}

bool response_needs_expanding(const char *word)
{
	struct span bytes;

	if (word[0] != '@' || !path_exists(word + 1))
		return false;
	return !file_map(word + 1, &bytes) || span_starts(bytes, "\xef\xbb\xbf") ||
	       span_starts(bytes, "\xff\xfe") || span_starts(bytes, "\xfe\xff");
}

static bool expand(const struct args *words, int depth, struct response_budget *used,
                   struct args *out)
{
	vec_each (word, words) {
		struct args inner = { 0 };

		if (word[0] != '@' || !path_exists(word + 1))
			args_add(out, word);
		else if (!response_read(word + 1, QUOTING_GNU, depth, used, &inner) ||
		         !expand(&inner, depth + 1, used, out))
			return false;
	}
	return true;
}

bool response_expand(const struct args *words, struct args *out)
{
	return expand(words, 0, &(struct response_budget){ 0 }, out);
}
