/*
 * Which paths carried a run's connections: "shm", "tcp" or "rdma". The waits of wait.h count each
 * connection as it is established. Datagram endpoints have no path, and OFA DAPL's library names
 * none, so neither is counted.
 */
#ifndef TOOLS_LIB_PATHS_H
#define TOOLS_LIB_PATHS_H

#include <stddef.h>
#include <stdint.h>

enum {
	MAX_PATHS = 8
};

/* All zeros is empty. It holds no pointers, so processes can share it. */
struct paths {
	size_t count;
	struct path_tally {
		char name[16];
		uint64_t connections;
	} tallies[MAX_PATHS];
};

/* Any thread may call it, and NULL is ignored. The others are for when none is connecting. */
void paths_note(const char *name);

/* Makes these the paths of this process, so that a child can count for its parent. */
void paths_count_in(struct paths *paths);
const struct paths *paths_counted(void);

/* The one path that all took, "mixed", or NULL if none is known. */
const char *paths_name(const struct paths *paths);

/* Prints "Connection path: shm" or "Connection path: mixed (3 shm, 1 tcp)", if any is known. */
void paths_say(void);

#endif
