/*
 * Fuzz targets. Each is linked either with libFuzzer, by test/release/builds/fuzz, or with
 * replay.c. A property that does not hold aborts.
 */
#ifndef TEST_FUZZ_FUZZ_H
#define TEST_FUZZ_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "test/require.h"

/* ---- What a target defines ---- */

void target_begin(void);
void target_run(const uint8_t *data, size_t size);
/* Makes inputs that are good, and gives each to `take`. */
typedef void seed_fn(const void *data, size_t size);
void target_seeds(seed_fn *take);

/* ---- What it may use ---- */

/* For a function that local.mk wraps: these mark the stand-in, and the original. */
#define IN_PLACE_OF(function) __asm__("__wrap_" #function)
#define THE_REAL(function) __asm__("__real_" #function)

enum {
	FUZZ_FILES = 3
};

/* Fills one of the files that live in memory, and returns its path. */
const char *fuzz_file(unsigned int which, const void *data, size_t size);

/* A copy with no room to spare, so that a sanitizer sees any read past its end. */
void *fuzz_copy(const void *data, size_t size);

/* Collects what stdio prints. The texts last until the next fuzz_listen. */
struct printed {
	char *out, *err;
	size_t out_size, err_size;
};

void fuzz_listen(void);
struct printed fuzz_heard(void);

/* UTF-8, with no control character but the newline. */
bool is_plain_text(const char *text, size_t size);

/* For libFuzzer. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
