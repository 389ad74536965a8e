/*
 * How datinfo finds a process's adapters. Each listens on an abstract Unix socket. An asker sends
 * nothing, and is sent lines of JSON: "adapter", a line for each object, and "end"; or only
 * "refused". Members and kinds of line may be added within a version.
 */
#ifndef UTIL_INSPECTION_H
#define UTIL_INSPECTION_H

/* The process id follows, then the socket's descriptor, and a number that nobody can foresee. */
#define INSPECTION_PREFIX "dapl-ng/inspect/"

enum {
	INSPECTION_VERSION = 1,
	INSPECTION_LINE_SIZE = 2048,
};

#endif
