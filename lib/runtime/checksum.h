/* A quick 64-bit checksum that rdcwrap and its runtime share. Stored values depend on it. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t checksum_mix(uint64_t state, uint64_t word)
{
	state = (state ^ word) * 0x9e3779b97f4a7c15;
	return state ^ state >> 29;
}

static inline uint64_t checksum(const void *data, size_t size)
{
	uint64_t lanes[4] = { 1, 2, 3, 4 }, sum = size;

	for (size_t at = 0; at < size; at += sizeof(lanes)) {
		uint64_t words[4] = { 0 };

		if (size - at >= sizeof(words))
			memcpy(words, (const char *)data + at, sizeof(words));
		else
			memcpy(words, (const char *)data + at, size - at);
		for (int i = 0; i < 4; i++)
			lanes[i] = checksum_mix(lanes[i], words[i]);
	}
	for (int i = 0; i < 4; i++)
		sum = checksum_mix(sum, lanes[i]);
	return sum;
}
