#include "binary/compress.h"

#include "base/str.h"

#include <lz4hc.h>
#include <zstd.h>

static const int zstd_levels[] = {
	[EFFORT_TRIAL] = 3, [EFFORT_LINK] = 6, [EFFORT_FAST] = 8, [EFFORT_BEST] = 19
};
static const int lz4_levels[] = {
	[EFFORT_TRIAL] = 1, [EFFORT_LINK] = 3, [EFFORT_FAST] = 6, [EFFORT_BEST] = 12
};

/* A template's instances are alike but far apart. 128 MiB is the most that any decoder accepts. */
#define WINDOW_LOG 27

/*
 * Many jobs run at once, so these tables are smaller than the levels' own. The fast level then
 * takes 3 MB. The best takes 8 MB, from 4 MiB of input 13 MB, and for more under two thirds of the
 * input.
 */
#define FAST_HASH_LOG 19
#define BEST_HASH_LOG 18

/* Matches beyond the chain's reach are found through every 16th place or fewer, by 16 bytes. */
#define FAR_SPACING_LOG 4
#define FAR_LEAST_MATCH 16
#define FAR_BUCKET_LOG 4

static int larger(int a, int b)
{
	return a > b ? a : b;
}

/* An entry of the chain has four bytes, and one of the table for far matches eight. */
static void set_best(ZSTD_CCtx *context, size_t size)
{
	int size_log = 0;

	while (size_log < WINDOW_LOG && size >> (size_log + 1))
		size_log++;

	int chain_log = larger(size_log < 22 ? 20 : 21, size_log - 3), far_log = chain_log - 3;

	ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, BEST_HASH_LOG);
	ZSTD_CCtx_setParameter(context, ZSTD_c_chainLog, chain_log);
	ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, 1);
	ZSTD_CCtx_setParameter(context, ZSTD_c_ldmHashLog, far_log);
	ZSTD_CCtx_setParameter(context, ZSTD_c_ldmHashRateLog,
	                       larger(FAR_SPACING_LOG, size_log - far_log));
	ZSTD_CCtx_setParameter(context, ZSTD_c_ldmMinMatch, FAR_LEAST_MATCH);
	ZSTD_CCtx_setParameter(context, ZSTD_c_ldmBucketSizeLog, FAR_BUCKET_LOG);
}

static size_t compress_zstd(enum effort effort, struct span plain, const struct scratch *room)
{
	static ZSTD_CCtx *context;

	if (!context && !(context = ZSTD_createCCtx()))
		return 0;
	ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters);
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, zstd_levels[effort]);
	ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, WINDOW_LOG);
	if (effort == EFFORT_BEST)
		set_best(context, plain.size);
	else
		ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, FAST_HASH_LOG);

	size_t size = ZSTD_compress2(context, room->data, room->size, plain.data, plain.size);

	return ZSTD_isError(size) ? 0 : size;
}

static size_t compress_lz4(enum effort effort, struct span plain, const struct scratch *room)
{
	return (size_t)LZ4_compress_HC((const char *)plain.data, (char *)room->data,
	                               (int)plain.size, (int)room->size, lz4_levels[effort]);
}

struct span compress_code(enum codec codec, enum effort effort, struct span plain,
                          struct scratch *scratch)
{
	bool zstd = codec == CODEC_ZSTD;

	if (plain.size >= (zstd ? UNPACK_LIMIT : LZ4_MAX_INPUT_SIZE))
		return span_of(NULL, 0);
	scratch_free(scratch);
	scratch->size =
		zstd ? ZSTD_compressBound(plain.size) : (size_t)LZ4_compressBound((int)plain.size);
	scratch->data = heap_resize(NULL, scratch->size);
	return span_of(scratch->data,
	               (zstd ? compress_zstd : compress_lz4)(effort, plain, scratch));
}

const char *compress_version(void)
{
	return str_format("rdcwrap " RDCWRAP_VERSION ", zstd %u, lz4 %d", ZSTD_versionNumber(),
	                  LZ4_versionNumber());
}
