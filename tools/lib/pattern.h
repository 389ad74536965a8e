/* Test data, and checks that name the first wrong byte. */
#ifndef TOOLS_LIB_PATTERN_H
#define TOOLS_LIB_PATTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Fills bytes[from] up to bytes[to - 1] with noise that depends only on the seed and on each
 * byte's offset, so that lost, stale or misplaced data does not pass. It is the same on any host.
 */
void pattern_fill(uint8_t *bytes, size_t from, size_t to, uint64_t seed);
/* The same with no zero byte, so that one which is missing from zeroed memory shows. */
void pattern_fill_nonzero(uint8_t *bytes, size_t size, uint64_t seed);

/* Each fails with "<what> is corrupt: byte N is 0x.., not 0x..". */
bool pattern_check(const char *what, const uint8_t *bytes, size_t from, size_t to, uint64_t seed);
bool pattern_check_constant(const char *what, const uint8_t *bytes, size_t size, uint8_t value);
bool pattern_check_copy(const char *what, const void *bytes, const void *original, size_t size);

#endif
