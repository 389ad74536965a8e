/*
 * A hash from queue pair numbers to EPs, written under the control lock and read with none.
 * An entry never leaves its chain: a vacant one waits there for the next number.
 */
#include <stdlib.h>

#include "dapl/verbs/verbs.h"

#define VACANT UINT32_MAX

enum {
	BUCKET_BITS = 12,
	BUCKETS = 1 << BUCKET_BITS,
};

struct owner_entry {
	_Atomic uint32_t number;
	_Atomic(struct ep *) owner;
	atomic_bool is_answered;
	struct owner_entry *next;
};

/* Some devices number their queue pairs in strides. */
static uint32_t bucket_of(uint32_t number)
{
	return number * UINT32_C(2654435769) >> (32 - BUCKET_BITS);
}

static struct owner_entry *find_in(struct owner_entry *entry, uint32_t number)
{
	while (entry && entry->number != number)
		entry = entry->next;
	return entry;
}

static struct owner_entry *find(const struct transport_adapter *adapter, uint32_t number)
{
	return find_in(adapter->owners[bucket_of(number)], number);
}

int owners_prepare(struct transport_adapter *adapter)
{
	if (!adapter->owners)
		adapter->owners = calloc(BUCKETS, sizeof(*adapter->owners));
	return adapter->owners ? 0 : ENOMEM;
}

int owners_add(struct transport_adapter *adapter, uint32_t number, struct ep *owner)
{
	_Atomic(struct owner_entry *) *bucket = &adapter->owners[bucket_of(number)];
	struct owner_entry *entry = find_in(*bucket, VACANT);

	if (!entry) {
		entry = malloc(sizeof(*entry));
		if (!entry)
			return ENOMEM;
		*entry = (struct owner_entry){ .number = VACANT, .next = *bucket };
		*bucket = entry;
	}
	entry->owner = owner;
	entry->is_answered = false;
	entry->number = number;
	return 0;
}

void owners_remove(struct transport_adapter *adapter, uint32_t number)
{
	struct owner_entry *entry = find(adapter, number);

	if (entry)
		entry->number = VACANT;
}

struct ep *owners_find(const struct transport_adapter *adapter, uint32_t number)
{
	struct owner_entry *entry = find(adapter, number);

	if (!entry)
		return NULL;
	struct ep *owner = entry->owner;

	/* The entry may have changed hands meanwhile. */
	return entry->number == number ? owner : NULL;
}

void owners_note_probe(const struct transport_adapter *adapter, const struct ibv_wc *done)
{
	struct owner_entry *entry = find(adapter, done->qp_num);

	if (entry && done->status == IBV_WC_SUCCESS)
		entry->is_answered = true;
}

bool owners_take_answer(const struct transport_adapter *adapter, uint32_t number)
{
	return atomic_exchange(&find(adapter, number)->is_answered, false);
}

void owners_free(struct transport_adapter *adapter)
{
	for (int i = 0; adapter->owners && i < BUCKETS; i++) {
		for (struct owner_entry *entry = adapter->owners[i], *next; entry; entry = next) {
			next = entry->next;
			free(entry);
		}
	}
	free(adapter->owners);
}
