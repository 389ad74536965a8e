#include "tools/lib/pattern.h"

#include "tools/lib/report.h"

#include <endian.h>
#include <string.h>

enum {
	WORD = sizeof(uint64_t)
};

static uint64_t noise(uint64_t seed, size_t offset)
{
	uint64_t word = (offset / WORD + 1 + (seed << 32)) * 0x9e3779b97f4a7c15U;

	return word ^ (word >> 32);
}

static uint8_t noise_byte(uint64_t seed, size_t offset)
{
	return (uint8_t)(noise(seed, offset) >> (offset % WORD * 8));
}

static bool corrupt(const char *what, size_t offset, uint8_t found, uint8_t expected)
{
	return fail("%s is corrupt: byte %zu is 0x%02x, not 0x%02x", what, offset, found, expected);
}

void pattern_fill(uint8_t *bytes, size_t from, size_t to, uint64_t seed)
{
	for (size_t at = from; at < to;) {
		if (at % WORD == 0 && to - at >= WORD) {
			uint64_t word = htole64(noise(seed, at));

			memcpy(bytes + at, &word, WORD);
			at += WORD;
		} else {
			bytes[at] = noise_byte(seed, at);
			at++;
		}
	}
}

void pattern_fill_nonzero(uint8_t *bytes, size_t size, uint64_t seed)
{
	pattern_fill(bytes, 0, size, seed);
	for (uint8_t *at = bytes; (at = memchr(at, 0, size - (size_t)(at - bytes)));)
		*at = UINT8_MAX;
}

bool pattern_check(const char *what, const uint8_t *bytes, size_t from, size_t to, uint64_t seed)
{
	for (size_t at = from; at < to;) {
		uint64_t word = htole64(noise(seed, at));

		if (at % WORD == 0 && to - at >= WORD && memcmp(bytes + at, &word, WORD) == 0)
			at += WORD;
		else if (bytes[at] == noise_byte(seed, at))
			at++;
		else
			return corrupt(what, at, bytes[at], noise_byte(seed, at));
	}
	return true;
}

bool pattern_check_constant(const char *what, const uint8_t *bytes, size_t size, uint8_t value)
{
	for (size_t at = 0; at < size; at++)
		if (bytes[at] != value)
			return corrupt(what, at, bytes[at], value);
	return true;
}

bool pattern_check_copy(const char *what, const void *bytes, const void *original, size_t size)
{
	const uint8_t *found = bytes, *expected = original;

	if (size == 0 || memcmp(found, expected, size) == 0)
		return true;
	for (size_t at = 0; at < size; at++)
		if (found[at] != expected[at])
			return corrupt(what, at, found[at], expected[at]);
	return fail("%s changed while it was being checked", what);
}
