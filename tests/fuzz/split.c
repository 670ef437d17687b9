/* Parts, and the tables and stubs of a split program, as `inspect` reads them. */
#include "fuzz.h"

#include "split/part.h"
#include "split/survey.h"

static void fuzz(struct span input)
{
	struct survey survey;

	file_load_thoroughly();
	if (part_is(input))
		part_verify(input);

	const struct file *file = archive_is(input) ? NULL : file_of_bytes("input", input);

	if (file && !(file->objects.len && file->objects.items[0]->fault) &&
	    survey_file(file, &survey))
		vec_each (part, &survey.parts)
			touch(span_of_str(part->name));
}
