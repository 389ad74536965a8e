/*
 * Numbers that stand for objects in a consumer's hands. One is only ever looked up, so a stale or
 * made-up one finds nothing. The owner of a table guards it, and a zeroed table is empty.
 */
#ifndef DAPL_CORE_IDS_H
#define DAPL_CORE_IDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct id {
	struct id *next;
	uintptr_t value; /* never 0, and not used again */
};

struct id_table {
	struct id **buckets;
	size_t capacity; /* 0 or a power of two */
	size_t count;
};

/* Gives it a new value. False if there is no memory. */
bool ids_add(struct id_table *table, struct id *id);
struct id *ids_find(const struct id_table *table, uintptr_t value);
/* An empty table holds no memory. */
void ids_remove(struct id_table *table, struct id *id);

#endif
