/*
 * An adapter's state in lines of JSON, for datinfo. It is taken an object at a time, under the
 * control lock, which may be dropped in between. Objects go by their numbers: no handle, key,
 * address of memory, cookie or byte of the program's data may appear.
 */
#ifndef DAPL_CORE_SNAPSHOT_H
#define DAPL_CORE_SNAPSHOT_H

#include "dapl/core/json_line.h"
#include "dapl/core/object.h"

struct snapshot {
	struct ia *ia;
	unsigned int parts_begun;
	struct list *next; /* in the IA's list of the current part's objects */
	DAT_COUNT left;    /* of those that it had when the part began */
	bool has_begun, has_ended;
};

/* Writes the next line. False if there is none. */
bool snapshot_next(struct snapshot *snapshot, struct json_line *line);

/* The object is about to leave its list. */
static inline void snapshot_forget(struct snapshot *snapshot, const struct object *object)
{
	if (snapshot->next == &object->link)
		snapshot->next = object->link.next;
}

#endif
