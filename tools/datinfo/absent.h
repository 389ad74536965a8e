/* Sums up the entries for hardware that this host lacks: a distribution's dat.conf has dozens. */
#ifndef TOOLS_DATINFO_ABSENT_H
#define TOOLS_DATINFO_ABSENT_H

#include "tools/datinfo/probe.h"

enum {
	ABSENT_MAX_NAMES = 6
};

/* All zeroes takes no entry. */
struct absent {
	bool is_on;
	size_t count, name_count;
	char names[ABSENT_MAX_NAMES][HOST_DEVICE_NAME_SIZE];
	bool has_more_names;
};

/* It is off under -v and --json, and for a file with so few that each may be a mistake. */
struct absent absent_begin(const struct registry *registry);

/* True if the adapter has been counted, and is not to be shown. */
bool absent_takes(struct absent *absent, const struct probe *probe);

/* "62 entries of dat.conf are for ..." */
struct message absent_words(const struct absent *absent);

#endif
