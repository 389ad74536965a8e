/* Trace records: read from files, checked, and shown. */
#ifndef TOOLS_DATINFO_RECORD_H
#define TOOLS_DATINFO_RECORD_H

#include "dapl/core/trace.h"
#include "tools/datinfo/datinfo.h"

/* A number that is null in the file is 0 here. */
struct record {
	const char *path;
	size_t line;
	size_t order; /* in which it was read */

	uint64_t time_us, session, number, pid, connection, endpoint, private_data_size;
	bool is_active;
	char *local, *peer; /* the hosts, as the provider wrote them, or NULL */
	uint64_t local_port, peer_port;
	char *adapter, *detail; /* the detail may be NULL */
	char *connection_path;  /* "path" in the file, or NULL */
	const char *event;      /* one of ep_event_name's, or NULL */
	/* With an endpoint: */
	DAT_EP_STATE old_state, new_state;
	enum ep_input input;
	/* Without: */
	enum trace_request_step request_step;
};

struct records {
	struct record *all;
	size_t count, capacity;
	uint64_t lines, bytes; /* read so far, in records or not */
};

/* Reports a fault of a trace, at the file and line of `where`. */
void trace_problem(const struct record *where, const char *format, ...) PRINTF_LIKE(2);

/* Appends a file's good records. False, with errno set, if it cannot be read. "-" is stdin. */
bool records_read(struct records *records, const char *path);
void records_free(struct records *records);

const char *record_cause(const struct record *record);

/* Sorts by session, then by the member at that offset, then as they were written. */
void records_sort(struct records *records, size_t offset);

struct timeline_totals {
	size_t connections, with_both_ends;
};

/* Counts one side of a connection by its last record, or as having no ending if that is NULL. */
void trace_count_ending(const struct record *last, bool is_active);

/* Joins the ends of each connection and, unless --quiet, shows their steps. */
struct timeline_totals timelines_show(struct records *records);

static inline int compare_numbers(uint64_t one, uint64_t other)
{
	return (one > other) - (one < other);
}

#endif
