#include "fuzz.h"

#include "binary/offload.h"

static void fuzz(struct span input)
{
	struct offload_images images = { 0 };
	uint64_t size;

	if (!bundle_measure(input, &size))
		require(size && size <= input.size);
	bundle_parse(input, NULL, &images);
	offload_parse(input, &images);
	vec_each (image, &images) {
		touch(image.code);
		touch(span_of_str(image.arch));
	}
}
