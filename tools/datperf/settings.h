/* datperf's command line. */
#ifndef TOOLS_DATPERF_SETTINGS_H
#define TOOLS_DATPERF_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	MAX_SIZE = 256 << 20,
	MAX_SIZES = 64,
	MAX_ROUNDS = 25,
	MAX_REPEATS = 100,
};

#define MAX_COUNT 1000000000000U

/* Bits of --operations: the first three are 1 << enum operation. */
enum {
	WANTS_CONNECT = 1 << 3
};

/* Bits of --measures. */
enum {
	WANTS_LATENCY = 1,
	WANTS_BANDWIDTH = 2,
};

struct settings {
	const char *host; /* NULL for a server, and under --self */
	const char *adapter;
	uint64_t port;
	bool forever;
	unsigned int operations, measures;
	uint32_t sizes[MAX_SIZES]; /* rising, and each once */
	size_t size_count;
	uint64_t count; /* 0 if the seconds rule */
	double seconds;
	bool is_length_free; /* neither -n nor -D was given */
	uint64_t warm_up, rounds, window;
	bool both_ways, reversed, waits, checks;
	const char *csv, *svg, *baseline;
	double tolerance; /* percent */
	uint64_t repeats;
};

extern struct settings settings;

/* Fills in the defaults too, and records all in the results. It opens no file. */
bool settings_read(int argc, const char **argv);
bool is_server(void);

/* "8", "64K" or "1M", as --sizes reads them. Valid until the next call. */
const char *size_text(uint32_t size);

#endif
