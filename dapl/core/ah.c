#include "dapl/core/ah.h"

#include <stdlib.h>

#include "dapl/core/memory.h"

static void destroy(struct ah *ah)
{
	transport_destination_destroy(ah->destination);
	free(ah);
}

/* The transport is called with the set's lock down, so that no send waits for a device. */
static void destroy_listed(struct ah_set *set, struct list *list)
{
	for (;;) {
		lock_take(&set->lock, RANK_TABLE);
		struct list *first = list_is_empty(list) ? NULL : list->next;

		if (first)
			list_remove(first);
		lock_drop(&set->lock);
		if (!first)
			return;
		destroy(container_of(first, struct ah, link));
	}
}

static void reap(struct loop_task *task)
{
	struct ah_set *set = container_of(task, struct ah_set, reaper);

	destroy_listed(set, &set->idle);
}

void ah_set_init(struct ah_set *set)
{
	list_init(&set->busy);
	list_init(&set->idle);
}

void ah_set_destroy(struct pz *pz)
{
	struct ah_set *set = &pz->handles;

	loop_task_cancel(pz->object.ia->loop, &set->reaper);
	destroy_listed(set, &set->idle);
	destroy_listed(set, &set->busy); /* a closing adapter completes nothing */
}

struct ah *ah_create(struct pz *pz, struct transport_destination *destination, struct list *owner)
{
	struct ah_set *set = &pz->handles;
	struct ah *ah = malloc(sizeof(*ah));

	if (!ah) {
		transport_destination_destroy(destination);
		return NULL;
	}
	*ah = (struct ah){ .pz = pz, .destination = destination };
	lock_take(&set->lock, RANK_TABLE);
	bool is_added = ids_add(&set->live, &ah->id);

	if (is_added)
		list_append(owner, &ah->link);
	lock_drop(&set->lock);
	if (is_added)
		return ah;
	destroy(ah);
	return NULL;
}

static struct ah *find(const struct ah_set *set, const DAT_IB_ADDR_HANDLE *given)
{
	lock_assert_held(&set->lock);
	struct id *id = ids_find(&set->live, (uintptr_t)given->ah);

	return id ? container_of(id, struct ah, id) : NULL;
}

static void retire(struct ah *ah)
{
	struct ah_set *set = &ah->pz->handles;

	lock_take(&set->lock, RANK_TABLE);
	bool is_busy = ah->sends != 0;

	ids_remove(&set->live, &ah->id);
	ah->is_freed = true;
	list_remove(&ah->link);
	if (is_busy)
		list_append(&set->busy, &ah->link);
	lock_drop(&set->lock);
	if (!is_busy)
		destroy(ah);
}

bool ah_free(struct pz *pz, const DAT_IB_ADDR_HANDLE *given)
{
	lock_take(&pz->handles.lock, RANK_TABLE);
	struct ah *ah = find(&pz->handles, given);
	lock_drop(&pz->handles.lock);

	if (!ah)
		return false;
	retire(ah);
	return true;
}

void ah_free_all(struct list *owner)
{
	list_for_each(node, owner)
		retire(container_of(node, struct ah, link));
}

struct ah *ah_hold(struct pz *pz, const DAT_IB_ADDR_HANDLE *given)
{
	lock_take(&pz->handles.lock, RANK_TABLE);
	struct ah *ah = find(&pz->handles, given);

	if (ah)
		ah->sends++;
	lock_drop(&pz->handles.lock);
	return ah;
}

void ah_release(struct ah *ah)
{
	struct ah_set *set = &ah->pz->handles;

	lock_take(&set->lock, RANK_TABLE);
	if (!--ah->sends && ah->is_freed) {
		list_remove(&ah->link);
		list_append(&set->idle, &ah->link);
		loop_task_defer(ah->pz->object.ia->loop, &set->reaper, reap);
	}
	lock_drop(&set->lock);
}
