/* Compresses device code, in the formats that binary/unpack.h reads. */
#pragma once

#include "binary/unpack.h"

enum codec {
	CODEC_NONE,
	CODEC_LZ4, /* one block */
	CODEC_ZSTD /* one frame */
};

/* With zstd, about 300, 130, 80 and 3 MB a second. */
enum effort {
	EFFORT_TRIAL, /* for estimates */
	EFFORT_LINK,  /* for the images of a divided link: one step above the toolkit's own */
	EFFORT_FAST,
	EFFORT_BEST
};

/*
 * Gives the compressed bytes, which stay valid until the scratch is next used or freed. They are
 * empty if there is too much for the format.
 */
struct span compress_code(enum codec codec, enum effort effort, struct span plain,
                          struct scratch *scratch);

/* Changes when the same call may give other bytes. For cache keys. */
const char *compress_version(void);
