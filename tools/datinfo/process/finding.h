/* What may be holding a process up. These go into the document's "findings" and "hints". */
#ifndef TOOLS_DATINFO_PROCESS_FINDING_H
#define TOOLS_DATINFO_PROCESS_FINDING_H

#include "tools/datinfo/process/words.h"

enum finding_kind {
	FINDING_STOPPED,
	FINDING_NO_ANSWER,
	FINDING_ADAPTER_FAILED,
	FINDING_REQUEST_NOT_ACCEPTED,
	FINDING_CONNECT_NOT_ACCEPTED,
	FINDING_CONNECT_STUCK,
	FINDING_ACCEPT_STUCK,
	FINDING_SEND_WITHOUT_RECEIVE,
	FINDING_NO_RECEIVE_POSTED,
	FINDING_REQUEST_STALLED,
	FINDING_UNREAD_EVENTS,
	FINDING_THRESHOLD,
	FINDING_NOTHING_POSTED,
	FINDING_KINDS
};

/* What a finding is about. Zeroes are the whole process. */
struct subject {
	size_t adapter;   /* from 1 */
	const char *type; /* "endpoint" */
	json_object *row;
};

void findings_begin(void);
/* One that is not `likely` is only a hint: a healthy program can look the same. */
void finding_add(enum finding_kind kind, bool is_likely, struct subject subject, const char *format,
		 ...) PRINTF_LIKE(4);
void findings_print(bool is_verbose);

/* ---- These look at the document's "adapters". What has lasted `watch_ms` counts as stuck. ---- */

/* transfers.c */
void diagnose_connections(uint64_t watch_ms);
/* waits.c. `threads` are the program's own. */
void diagnose_waits(uint64_t watch_ms, unsigned int threads);

#endif
