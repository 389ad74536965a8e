/*
 * What an adapter sent, checked and turned into its part of the document. The process may be
 * another user's and may lie, so only known members of the right type are kept. Missing ones become
 * null.
 */
#ifndef TOOLS_DATINFO_PROCESS_ANSWER_H
#define TOOLS_DATINFO_PROCESS_ANSWER_H

#include "tools/datinfo/output.h"
#include "util/inspection.h"

enum answer_extent {
	ANSWER_HEADING, /* the adapter, without its objects */
	ANSWER_SKIMMED, /* the same, but the rest is read too, so that each object is looked at */
	ANSWER_WHOLE,
};

enum answer_state {
	ANSWER_UNFINISHED,
	ANSWER_COMPLETE,
	ANSWER_REFUSED,
	ANSWER_GARBLED,
	ANSWER_TOO_NEW,
	ANSWER_TOO_LONG,
};

/* Starts as zeroes, but for the extent. */
struct answer {
	enum answer_extent extent;
	enum answer_state state;
	json_object *adapter; /* NULL until its line has come */
	size_t lines;
	size_t length;
	char line[INSPECTION_LINE_SIZE];
};

void answer_feed(struct answer *answer, const char *bytes, size_t size);

/* For reading the result. A null gives 0, "-", false or no rows. */
uint64_t number_in(json_object *row, const char *key);
const char *text_in(json_object *row, const char *key);
bool flag_in(json_object *row, const char *key);
size_t count_in(json_object *parent, const char *key);

static inline bool has(json_object *row, const char *key)
{
	return json_object_object_get(row, key) != NULL;
}

static inline json_object *row_in(json_object *parent, const char *key, size_t index)
{
	return index < count_in(parent, key)
		       ? json_object_array_get_idx(json_object_object_get(parent, key), index)
		       : NULL;
}

#define for_each_row(row, parent, key)                                           \
	for (size_t row##_index = 0, row##_once = 1; row##_once; row##_once = 0) \
		for (json_object * (row); ((row) = row_in(parent, key, row##_index)); row##_index++)

#endif
