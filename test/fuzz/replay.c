/*
 * A target without libFuzzer.
 *
 *	TARGET --seeds FOLDER	writes its seeds there
 *	TARGET FILE...		runs it on those inputs
 *	TARGET			runs it on its seeds, and prints TAP
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/fuzz/fuzz.h"

enum {
	LONGEST_INPUT = 1 << 20
};

static const char *folder;
static unsigned int seeds;

static void write_seed(const void *data, size_t size)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/seed-%u", folder, ++seeds);
	FILE *file = fopen(path, "we");

	REQUIRE(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

static void run(const void *data, size_t size)
{
	void *copy = fuzz_copy(data, size);

	target_run(copy, size);
	free(copy);
	seeds++;
}

static void run_file(const char *path)
{
	static uint8_t data[LONGEST_INPUT];
	FILE *file = fopen(path, "re");

	REQUIRE(file);
	run(data, fread(data, 1, sizeof(data), file));
	fclose(file);
}

int main(int argc, char **argv)
{
	target_begin();
	if (argc == 3 && strcmp(argv[1], "--seeds") == 0) {
		folder = argv[2];
		target_seeds(write_seed);
	} else if (argc > 1) {
		for (int i = 1; i < argc; i++)
			run_file(argv[i]);
	} else {
		target_seeds(run);
		printf("1..1\n%sok 1 - the properties hold for %u seeds\n", seeds ? "" : "not ",
		       seeds);
	}
	return 0;
}
