/* What one end of a test runs on, as every report states it. docs/results.md has the meanings. */
#ifndef TOOLS_LIB_IDENTITY_H
#define TOOLS_LIB_IDENTITY_H

#include "tools/lib/client.h"

/* Whatever is unknown is empty. It is all text, so the tools send it to each other as it lies. */
struct identity {
	char host[72];
	char tools[24];   /* "dapl-ng 0.2.0" */
	char adapter[80]; /* a longer name is cut short */
	char library[16]; /* "dapl-ng", "OFA DAPL" */
	char version[16];
	char provider[40]; /* "libdaplofa.so.2" */
	char handshake[8]; /* "rdma_cm", "scm", "ucm", "tcp" */
};

_Static_assert(sizeof(struct identity) == 256, "the wire format");

/* This process, on an adapter that is open and queried. With NULL, only the host and the tools. */
struct identity identity_of(const struct adapter *adapter);

/* From a peer's bytes, which may hold anything. */
struct identity identity_read(const void *bytes);

/* Adds the members to a JSON object. */
struct json_object;
void identity_to_json(const struct identity *identity, struct json_object *object);
/* Adds those that are known to the current JUnit suite, as "PREFIX.host" and so on. */
void identity_to_junit(const struct identity *identity, const char *prefix);

#endif
