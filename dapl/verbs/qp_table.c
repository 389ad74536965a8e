/*
 * A hash table from queue pair numbers to EPs. It is written under the control lock and read with
 * no lock, so an entry is never unlinked: it is marked vacant, and reused.
 */
#include <stdlib.h>

#include "dapl/verbs/verbs.h"

#define VACANT UINT32_MAX

enum {
	BUCKET_BITS = 12,
	BUCKETS = 1 << BUCKET_BITS,
};

struct qp_entry {
	_Atomic uint32_t number;
	_Atomic(struct ep *) owner;
	_Atomic enum probe_result probe;
	struct qp_entry *next;
};

/* Multiplying spreads the numbers, which some devices hand out in strides. */
static uint32_t bucket_of(uint32_t number)
{
	return number * UINT32_C(2654435769) >> (32 - BUCKET_BITS);
}

static struct qp_entry *find_in(struct qp_entry *entry, uint32_t number)
{
	while (entry && entry->number != number)
		entry = entry->next;
	return entry;
}

static struct qp_entry *find(const struct transport_adapter *adapter, uint32_t number)
{
	return find_in(adapter->qp_table[bucket_of(number)], number);
}

int qp_table_create(struct transport_adapter *adapter)
{
	if (!adapter->qp_table)
		adapter->qp_table = calloc(BUCKETS, sizeof(*adapter->qp_table));
	return adapter->qp_table ? 0 : ENOMEM;
}

int qp_table_add(struct transport_adapter *adapter, uint32_t number, struct ep *owner)
{
	_Atomic(struct qp_entry *) *bucket = &adapter->qp_table[bucket_of(number)];
	struct qp_entry *entry = find_in(*bucket, VACANT);

	loop_assert_locked(adapter->loop);
	if (!entry) {
		entry = malloc(sizeof(*entry));
		if (!entry)
			return ENOMEM;
		*entry = (struct qp_entry){ .number = VACANT, .next = *bucket };
		*bucket = entry;
	}
	entry->owner = owner;
	entry->number = number;
	return 0;
}

void qp_table_remove(struct transport_adapter *adapter, uint32_t number)
{
	struct qp_entry *entry = find(adapter, number);

	if (entry)
		entry->number = VACANT;
}

struct ep *qp_table_find(const struct transport_adapter *adapter, uint32_t number)
{
	struct qp_entry *entry = find(adapter, number);

	if (!entry)
		return NULL;
	struct ep *owner = entry->owner;

	/* The entry may have been reused meanwhile. */
	return entry->number == number ? owner : NULL;
}

static enum probe_result result_of(enum ibv_wc_status status)
{
	if (status == IBV_WC_SUCCESS)
		return PROBE_ANSWERED;
	return status == IBV_WC_RETRY_EXC_ERR ? PROBE_UNANSWERED : PROBE_FAILED;
}

void qp_table_note_probe(const struct transport_adapter *adapter, const struct ibv_wc *done)
{
	struct qp_entry *entry = find(adapter, done->qp_num);

	if (entry)
		entry->probe = result_of(done->status);
}

_Atomic enum probe_result *qp_table_probe(const struct transport_adapter *adapter, uint32_t number)
{
	return &find(adapter, number)->probe;
}

void qp_table_destroy(struct transport_adapter *adapter)
{
	for (int i = 0; adapter->qp_table && i < BUCKETS; i++) {
		for (struct qp_entry *entry = adapter->qp_table[i], *next; entry; entry = next) {
			next = entry->next;
			free(entry);
		}
	}
	free(adapter->qp_table);
}
