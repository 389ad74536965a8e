/*
 * Protection zones, regions and windows. A key is 32 random bits, drawn again until its low bits
 * name a free slot. So a look-up is one probe, and doubling the table causes no collision. Entries
 * and old tables are kept until the adapter closes, so a racing reader at worst finds a key that
 * does not match.
 */
#include "dapl/tcp/stag.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "dapl/tcp/adapter.h"
#include "dapl/tcp/mapping.h"
#include "util/libc.h"
#include "util/log.h"

enum {
	FIRST_SLOTS = 256,
	PINS_AWAITED = 1,
	PIN = 2,
	REMOTE_RIGHTS =
		DAT_MEM_PRIV_REMOTE_READ_FLAG | DAT_MEM_PRIV_REMOTE_WRITE_FLAG | STAG_ATOMIC,
};

struct grant {
	const struct transport_pz *pz;
	uint64_t ep; /* the only one served, or 0 */
	uint64_t address;
	uint64_t length;
	uint32_t rights;
};

struct stag {
	atomic_uint key; /* 0 once it is dead */
	atomic_uint pins;
	struct grant grant; /* changes only while it is dead and unpinned */
	uint32_t issued_key;
	struct stag *next_spare;
};

struct stag_slots {
	struct stag_slots *outgrown;
	uint32_t mask;
	struct stag *_Atomic at[];
};

struct transport_region {
	struct stag *stag;
	struct list windows;
};

struct transport_window {
	struct stag *stag; /* NULL while unbound */
	struct list link;
	bool for_ep;
};

static int make_room(struct stag_table *table)
{
	struct stag_slots *old = table->slots;

	if (table->count == 2 * STAG_MAX)
		return ENOMEM;
	if (old && table->count <= old->mask / 2)
		return 0;
	size_t size = old ? 2 * ((size_t)old->mask + 1) : FIRST_SLOTS;
	struct stag_slots *slots = calloc(1, sizeof(*slots) + size * sizeof(*slots->at));

	if (!slots)
		return ENOMEM;
	slots->outgrown = old;
	slots->mask = size - 1;
	for (size_t i = 0; old && i <= old->mask; i++) {
		struct stag *stag = old->at[i];

		if (stag)
			atomic_init(&slots->at[stag->issued_key & slots->mask], stag);
	}
	table->slots = slots;
	return 0;
}

static int draw_key(struct stag_table *table, uint32_t *key)
{
	struct stag_slots *slots = table->slots;

	do {
		if (!table->random_left) {
			if (!random_fill(table->random, sizeof(table->random)))
				return errno;
			table->random_left = sizeof(table->random) / sizeof(*table->random);
		}
		*key = table->random[--table->random_left];
	} while (!*key || slots->at[*key & slots->mask]);
	return 0;
}

static int issue(const struct grant *grant, struct stag **issued)
{
	struct stag_table *table = grant->pz->table;
	uint32_t key = 0;
	int error = make_room(table);

	if (!error)
		error = draw_key(table, &key);
	if (error)
		return error;
	struct stag *stag = table->spare ? table->spare : calloc(1, sizeof(*stag));
	struct stag_slots *slots = table->slots;

	if (!stag)
		return ENOMEM;
	table->spare = stag->next_spare;
	table->count++;
	stag->grant = *grant;
	stag->issued_key = key;
	stag->key = key;
	slots->at[key & slots->mask] = stag;
	*issued = stag;
	return 0;
}

void stag_lend(struct stag_table *table, struct stag_loan *loan, const struct stag *stag,
	       struct stream *stream)
{
	*loan = (struct stag_loan){ .stag = stag, .stream = stream };
	lock_take(&table->loan_lock, RANK_TABLE);
	list_append(&table->loans, &loan->link);
	lock_drop(&table->loan_lock);
}

void stag_end_loan(struct stag_table *table, struct stag_loan *loan)
{
	lock_take(&table->loan_lock, RANK_TABLE);
	list_remove(&loan->link);
	lock_drop(&table->loan_lock);
}

static void recall_loans(struct stag_table *table, const struct stag *stag)
{
	lock_take(&table->loan_lock, RANK_TABLE);
	list_for_each(node, &table->loans) {
		const struct stag_loan *loan = container_of(node, struct stag_loan, link);

		if (loan->stag == stag)
			stream_recall(loan->stream);
	}
	lock_drop(&table->loan_lock);
}

static void withdraw(struct stag *stag)
{
	struct stag_table *table = stag->grant.pz->table;
	struct stag_slots *slots = table->slots;

	stag->key = 0;
	stag->pins |= PINS_AWAITED;
	for (unsigned int pins = stag->pins; pins != PINS_AWAITED; pins = stag->pins)
		futex_sleep(&stag->pins, pins);
	stag->pins &= ~(unsigned int)PINS_AWAITED;
	recall_loans(table, stag);
	slots->at[stag->issued_key & slots->mask] = NULL;
	stag->next_spare = table->spare;
	table->spare = stag;
	table->count--;
}

void stag_table_init(struct stag_table *table)
{
	list_init(&table->loans);
}

void stag_table_destroy(struct stag_table *table)
{
	for (struct stag *stag = table->spare, *next; stag; stag = next) {
		next = stag->next_spare;
		free(stag);
	}
	for (struct stag_slots *slots = table->slots, *next; slots; slots = next) {
		next = slots->outgrown;
		free(slots);
	}
}

void stag_unpin(struct stag *stag)
{
	if (unlikely(atomic_fetch_sub(&stag->pins, PIN) == (PIN | PINS_AWAITED)))
		futex_wake(&stag->pins);
}

static struct stag *pin(const struct stag_user *user, uint32_t key)
{
	struct stag_slots *slots = user->pz->table->slots;
	struct stag *stag = slots && key ? slots->at[key & slots->mask] : NULL;

	if (!stag || stag->key != key)
		return NULL;
	stag->pins += PIN;
	if (likely(stag->key == key))
		return stag;
	stag_unpin(stag);
	return NULL;
}

static enum wire_fault check_user(const struct grant *grant, const struct stag_user *user,
				  uint32_t right)
{
	if (grant->pz != user->pz || (grant->ep && grant->ep != user->ep))
		return WIRE_FAULT_ZONE;
	return grant->rights & right ? WIRE_FAULT_NONE : WIRE_FAULT_RIGHTS;
}

static bool covers(const struct grant *grant, uint64_t address, uint32_t length)
{
	return address >= grant->address && length <= grant->length &&
	       address - grant->address <= grant->length - length;
}

static enum wire_fault extend(struct span *span, const struct stag_user *user, uint32_t key,
			      uint64_t address, uint32_t length, uint32_t right)
{
	struct stag *stag = pin(user, key);

	if (!stag)
		return WIRE_FAULT_KEY;
	enum wire_fault fault = check_user(&stag->grant, user, right);

	if (!fault && !covers(&stag->grant, address, length))
		fault = address + length < address ? WIRE_FAULT_WRAP : WIRE_FAULT_RANGE;
	if (fault) {
		stag_unpin(stag);
		return fault;
	}
	span->pins[span->count] = stag;
	span->pieces[span->count++] = (struct iovec){ (void *)(uintptr_t)address, length };
	return WIRE_FAULT_NONE;
}

enum wire_fault span_pin(struct span *span, const struct stag_user *user, uint32_t key,
			 uint64_t address, uint32_t length, uint32_t right)
{
	span->count = 0;
	return length ? extend(span, user, key, address, length, right) : WIRE_FAULT_NONE;
}

bool span_pin_segments(struct span *span, const struct stag_user *user,
		       const DAT_LMR_TRIPLET *segments, uint32_t offset, uint32_t length,
		       uint32_t right)
{
	span->count = 0;
	for (const DAT_LMR_TRIPLET *segment = segments; length; segment++) {
		if (offset >= segment->segment_length) {
			offset -= segment->segment_length;
			continue;
		}
		uint32_t size = MIN(length, segment->segment_length - offset);

		if (extend(span, user, segment->lmr_context, segment->virtual_address + offset,
			   size, right)) {
			span_unpin(span);
			return false;
		}
		offset = 0;
		length -= size;
	}
	return true;
}

void span_unpin(struct span *span)
{
	for (uint32_t i = 0; i < span->count; i++)
		stag_unpin(span->pins[i]);
}

static struct stag *pin_to_invalidate(const struct stag_user *user, uint32_t key)
{
	struct stag *stag = pin(user, key);

	if (!stag || !check_user(&stag->grant, user, STAG_INVALIDATE))
		return stag;
	stag_unpin(stag);
	return NULL;
}

bool stag_may_invalidate(const struct stag_user *user, uint32_t key)
{
	struct stag *stag = pin_to_invalidate(user, key);

	if (stag)
		stag_unpin(stag);
	return stag;
}

void stag_invalidate(const struct stag_user *user, uint32_t key)
{
	struct stag *stag = pin_to_invalidate(user, key);

	if (!stag)
		return;
	stag->key = 0;
	stag_unpin(stag);
}

int transport_pz_create(struct transport_adapter *adapter, struct transport_pz **pz)
{
	*pz = malloc(sizeof(**pz));
	if (!*pz)
		return ENOMEM;
	**pz = (struct transport_pz){ &adapter->stags };
	return 0;
}

void transport_pz_destroy(struct transport_pz *pz)
{
	free(pz);
}

static bool is_registrable(const void *address, uint64_t length, bool for_writing)
{
	if (address && length <= UINTPTR_MAX - (uintptr_t)address &&
	    mapping_is_usable(address, length, for_writing))
		return true;
	log_line(LOG_ERROR,
		 "cannot register %" PRIu64
		 " bytes at %p: some are unmapped, past the end of their file, or not %s",
		 length, address, for_writing ? "writable" : "readable");
	return false;
}

int transport_region_register(struct transport_pz *pz, void *address, uint64_t length,
			      DAT_MEM_PRIV_FLAGS rights, struct transport_keys *keys,
			      struct transport_region **region)
{
	struct grant grant = { .pz = pz,
			       .address = (uintptr_t)address,
			       .length = length,
			       .rights = (rights & (DAT_MEM_PRIV_ALL_FLAG | STAG_ATOMIC)) |
					 DAT_MEM_PRIV_LOCAL_READ_FLAG };

	/* A device also requires local write access for remote writes. */
	if (rights & (DAT_MEM_PRIV_REMOTE_WRITE_FLAG | STAG_ATOMIC))
		grant.rights |= DAT_MEM_PRIV_LOCAL_WRITE_FLAG;
	if (!is_registrable(address, length, grant.rights & DAT_MEM_PRIV_LOCAL_WRITE_FLAG))
		return EFAULT;
	struct transport_region *made = malloc(sizeof(*made));
	int error = made ? issue(&grant, &made->stag) : ENOMEM;

	if (error) {
		free(made);
		return error;
	}
	list_init(&made->windows);
	*keys = (struct transport_keys){ made->stag->issued_key, made->stag->issued_key };
	*region = made;
	return 0;
}

static void unbind(struct transport_window *window)
{
	if (window->stag)
		withdraw(window->stag);
	window->stag = NULL;
	list_remove(&window->link);
}

int transport_region_deregister(struct transport_region *region)
{
	list_for_each(node, &region->windows)
		unbind(container_of(node, struct transport_window, link));
	withdraw(region->stag);
	free(region);
	return 0;
}

int transport_window_create(struct transport_pz *pz, bool for_ep, struct transport_window **window)
{
	(void)pz;
	*window = calloc(1, sizeof(**window));
	if (!*window)
		return ENOMEM;
	list_init(&(*window)->link);
	(*window)->for_ep = for_ep;
	return 0;
}

void transport_window_destroy(struct transport_window *window)
{
	unbind(window);
	free(window);
}

int stag_bind(const struct stag_user *user, struct transport_request *request)
{
	struct transport_window *window = request->bind.window;
	struct transport_region *region = request->bind.region;
	struct grant grant = { .pz = user->pz,
			       .ep = window->for_ep ? user->ep : 0,
			       .address = request->bind.address,
			       .length = request->bind.length,
			       .rights = (request->bind.rights & REMOTE_RIGHTS) |
					 (window->for_ep ? STAG_INVALIDATE : 0) };
	struct stag *stag = NULL;
	int error = region ? issue(&grant, &stag) : 0;

	if (error)
		return error;
	unbind(window);
	if (stag) {
		window->stag = stag;
		list_append(&region->windows, &window->link);
		request->bind.key = stag->issued_key;
	}
	return 0;
}
