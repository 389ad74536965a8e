#include "dapl/core/ids.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "util/libc.h"

enum {
	FIRST_CAPACITY = 16
};

/* The start is random, so that one provider's numbers mean nothing to another. */
static uintptr_t next_value(void)
{
	static atomic_uintptr_t last;
	uintptr_t unset = 0, value = (uintptr_t)&last;

	if (!last) {
		random_fill(&value, sizeof(value));
		atomic_compare_exchange_strong(&last, &unset, value);
	}
	do
		value = ++last;
	while (!value);
	return value;
}

static struct id **bucket_of(const struct id_table *table, uintptr_t value)
{
	uint64_t mixed = (uint64_t)value * UINT64_C(0x9e3779b97f4a7c15);

	return &table->buckets[(mixed >> 32) & (table->capacity - 1)];
}

static void insert(struct id_table *table, struct id *id)
{
	struct id **bucket = bucket_of(table, id->value);

	id->next = *bucket;
	*bucket = id;
	table->count++;
}

/* A table that cannot grow only gets slower. */
static void grow(struct id_table *table)
{
	struct id_table larger = { .capacity =
					   table->capacity ? 2 * table->capacity : FIRST_CAPACITY };

	larger.buckets = calloc(larger.capacity, sizeof(struct id *));
	if (!larger.buckets)
		return;
	for (size_t i = 0; i < table->capacity; i++) {
		for (struct id *id = table->buckets[i], *next; id; id = next) {
			next = id->next;
			insert(&larger, id);
		}
	}
	free(table->buckets);
	*table = larger;
}

bool ids_add(struct id_table *table, struct id *id)
{
	if (table->count >= table->capacity)
		grow(table);
	if (!table->capacity)
		return false;
	id->value = next_value();
	insert(table, id);
	return true;
}

struct id *ids_find(const struct id_table *table, uintptr_t value)
{
	struct id *id = table->capacity ? *bucket_of(table, value) : NULL;

	while (id && id->value != value)
		id = id->next;
	return id;
}

void ids_remove(struct id_table *table, struct id *id)
{
	struct id **link = bucket_of(table, id->value);

	while (*link != id)
		link = &(*link)->next;
	*link = id->next;
	if (--table->count)
		return;
	free(table->buckets);
	*table = (struct id_table){ 0 };
}
