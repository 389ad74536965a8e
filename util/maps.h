/* The kernel's list of this process's mappings. */
#ifndef UTIL_MAPS_H
#define UTIL_MAPS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

struct mapping {
	uintptr_t start, end;
	bool is_readable, is_writable;
	dev_t device;
	uint64_t inode; /* 0 if it has no file */
};

/* NULL on failure. Reading it is no cancellation point. */
FILE *maps_open(void);
/* In ascending order. False at the end. */
bool maps_next(FILE *maps, struct mapping *mapping);

#endif
