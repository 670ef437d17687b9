#include "fuzz.h"

#include "binary/offload.h"

static void fuzz(struct span input)
{
	struct offload_images images = { 0 };
	uint64_t size;

	if (bundle_is(input) && !bundle_parse(input, &images, &size))
		require(size <= input.size);
	offload_parse(input, &images);
	vec_each (image, &images) {
		touch(image.code);
		touch(span_of_str(image.arch));
	}
}
