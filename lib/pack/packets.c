/*
 * A link has anything from one packet of a gigabyte to ten thousand of a few kilobytes. A process
 * and a cache entry for each small one would cost more than compressing it, so packets go in
 * batches, and each batch is one job and one cache entry.
 *
 * If a batch ended after so many bytes, one object that grows would shift all later ends, and
 * nothing after it would be found in the cache. So each packet's own hash decides whether a batch
 * ends with it, at odds that grow with its size:
 *
 *	before: | a b c | d | e f g |
 *	after:  | a B c | d | e f g |     only the first batch is compressed again
 *
 * A job is a copy of this process, which has the inputs mapped already. It writes each result to a
 * file as it goes, so no process holds more than one packet in its own memory.
 */
#include "pack/packets.h"

#include "base/cleanup.h"
#include "base/diag.h"
#include "base/map.h"
#include "base/path.h"
#include "job/cache.h"
#include "job/runner.h"
#include "state/settings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* The unpacked bytes of an average batch: a twentieth of a second's work, or with best a third. */
#define FAST_BATCH ((uint64_t)4 << 20)
#define BEST_BATCH ((uint64_t)1 << 20)
#define LONGEST_BATCH 8 /* times that */

#define COMPRESSOR_MEMORY ((uint64_t)13 << 20)

struct batch {
	struct packets packets;
	uint64_t size, largest;
	struct hash key;
	const char *path; /* of its results, each after its size in 8 bytes */
};

struct batches {
	struct batch **items;
	size_t len, cap;
};

static const char *hash_packet(const struct packet *packet)
{
	struct hash hash = { 0 };

	hash_bytes(&hash, packet->bytes);
	hash_str(&hash, str_format("%d %d %d", packet->effort, packet->codec, packet->too_new));
	hash_str(&hash, packet->archs);
	return hash_finish(&hash);
}

static struct batches form_batches(const struct packets *packets)
{
	struct batches batches = { 0 };
	struct batch *open = NULL;

	vec_each (packet, packets) {
		if (!packet->pack)
			continue;

		const char *hash = hash_packet(packet);
		uint64_t size = smaller(packet->unpacked_size, UNPACK_LIMIT);
		uint64_t average = packet->effort == EFFORT_BEST ? BEST_BATCH : FAST_BATCH;

		if (!open) {
			vec_push(&batches, open = NEW(struct batch));
			hash_str(&open->key, compress_version());
		}
		vec_push(&open->packets, packet);
		hash_str(&open->key, hash);
		open->size += size;
		open->largest = size > open->largest ? size : open->largest;
		if (strtoul(hash + strlen(hash) - 8, NULL, 16) % average < size ||
		    open->size > LONGEST_BATCH * average)
			open = NULL;
	}
	return batches;
}

static void write_result(FILE *file, const struct pieces *result)
{
	fwrite(&result->size, sizeof(result->size), 1, file);
	vec_each (piece, &result->list) {
		if (piece.data)
			fwrite(piece.data, 1, piece.size, file);
		for (size_t i = 0; !piece.data && i < piece.size; i++)
			fputc(0, file);
	}
}

/* This runs in the job's own process. What it prints becomes the link's error. */
static int pack_batch(const void *data)
{
	const struct batch *batch = data;
	struct workspace workspace = { 0 };
	FILE *file = fopen(batch->path, "w");

	for (size_t i = 0; file && i < batch->packets.len; i++) {
		const struct packet *packet = batch->packets.items[i];
		struct pieces result = { 0 };
		const char *fault = packet->pack(packet, &workspace, &result);

		if (fault) {
			fprintf(stderr, "%s: %s; rebuild it", packet->owner, fault);
			return EXIT_FAILURE;
		}
		if (result.size >= packet->bytes.size && !packet->archs && !packet->too_new)
			result = (struct pieces){ 0 };
		write_result(file, &result);
	}
	if (file && !(ferror(file) | fclose(file)))
		return 0;
	fprintf(stderr, "%s: cannot write: %s; check the space under TMPDIR", batch->path,
	        strerror(errno));
	return EXIT_FAILURE;
}

static void take_results(const struct batch *batch, struct span rest)
{
	uint64_t size;

	vec_each (packet, &batch->packets)
		if (span_read(rest, 0, &size, sizeof(size)) &&
		    span_slice(rest, sizeof(size), size, &packet->result))
			rest = span_after(rest, sizeof(size) + size);
}

static bool plan_batch(struct batch *batch, struct jobs *jobs)
{
	const char *name = path_base(batch->packets.items[batch->packets.len - 1]->owner);
	struct job job = { .title = str_format("shrink %s", name),
		           .command = { .function = pack_batch, .data = batch },
		           .memory = COMPRESSOR_MEMORY + 2 * batch->largest };

	args_add(&job.command.argv, "shrink", name);
	jobs_add(jobs, job);
	return (batch->path = temp_path("shrunk"));
}

static bool collect_batch(const struct batch *batch)
{
	struct cache_entry entry = { .file = batch->path };

	if (!file_map(batch->path, &entry.fields[0]))
		return fail("%s: cannot read: %s", batch->path, strerror(errno));
	take_results(batch, entry.fields[0]);
	cache_put(hash_finish(&batch->key), &entry);
	return true;
}

bool packets_pack(const struct packets *packets)
{
	struct batches batches = form_batches(packets);
	struct cache_entry entry;
	struct jobs jobs = { 0 };

	if (settings.dry_run)
		return !batches.len || puts("# shrink the device code") >= 0;
	vec_each (batch, &batches) {
		if (cache_get(hash_finish(&batch->key), &entry))
			take_results(batch, entry.fields[0]);
		else if (!plan_batch(batch, &jobs))
			return false;
	}
	if (batches.len)
		explain("batches of device code to shrink: %zu, of which the cache has %zu",
		        batches.len, batches.len - jobs.list.len);

	const struct job *failed = jobs_run(&jobs);

	if (failed)
		return *failed->err ? fail("%s", failed->err) : false;
	vec_each (batch, &batches)
		if (batch->path && !collect_batch(batch))
			return false;
	return true;
}
