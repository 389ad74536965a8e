/* Answers datinfo --pid, on the adapter's control thread. Under the control lock. */
#ifndef DAPL_CORE_INSPECT_H
#define DAPL_CORE_INSPECT_H

#include "dapl/core/object.h"
#include "util/loop.h"

/* Part of an IA. All zeroes is off. */
struct inspector {
	struct loop_watch listener;
	struct list askers; /* oldest first */
	uint32_t asker_count;
};

/* The adapter works all the same if this fails. */
void inspect_open(struct inspector *inspector, const char *adapter);
void inspect_close(struct inspector *inspector);

/* The object is being destroyed. */
void inspect_forget(struct inspector *inspector, const struct object *object);

#endif
