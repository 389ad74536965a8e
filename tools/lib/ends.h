/*
 * The ends of this run, for its reports. Any thread may note one, and so may a child process, as
 * the matrix's worker does.
 */
#ifndef TOOLS_LIB_ENDS_H
#define TOOLS_LIB_ENDS_H

#include "tools/lib/identity.h"

enum {
	MAX_PEERS = 64 /* a server's further clients are left out */
};

/* Opening an adapter calls it. The first one stands for this end. */
void ends_note_own(const struct adapter *adapter);
void ends_note_peer(const struct identity *peer);
/* From the identity that a tool of ours sent. If that is blank, the peer is this thread's. */
void ends_hear_peer(const void *bytes);
/* For a peer that says nothing of itself. `is_ours` tells whose tool it is. */
void ends_note_silent_peer(const char *host, const char *adapter, bool is_ours);

const struct identity *ends_own(void);

/* The "ends" of the JSON results. */
struct json_object *ends_to_json(void);
/* As properties of the current JUnit suite. */
void ends_to_junit(void);

/* For report_begin. */
bool ends_begin(void);

#endif
