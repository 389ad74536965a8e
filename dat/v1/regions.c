/* A tree of LMRs for each adapter. One lock guards them all, and no DAT call is made under it. */
#include "dat/v1/regions.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

struct region {
	DAT_LMR_CONTEXT context;
	DAT_LMR_HANDLE lmr;
};

struct adapter {
	struct adapter *next;
	DAT_IA_HANDLE ia;
	void *regions;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct adapter *adapters;

static void lock(void)
{
	pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
	pthread_atfork(lock, unlock, unlock);
}

static int compare(const void *one, const void *other)
{
	const struct region *a = one, *b = other;

	return (a->context > b->context) - (a->context < b->context);
}

/* The link that points to the adapter, or else the null that ends the list. */
static struct adapter **find_adapter(DAT_IA_HANDLE ia)
{
	struct adapter **link = &adapters;

	while (*link && (*link)->ia != ia)
		link = &(*link)->next;
	return link;
}

static struct region *find_region(const struct adapter *adapter, DAT_LMR_CONTEXT context)
{
	const struct region key = { .context = context };
	struct region **node = adapter ? tfind(&key, &adapter->regions, compare) : NULL;

	return node ? *node : NULL;
}

static struct region *find_or_add(DAT_IA_HANDLE ia, DAT_LMR_CONTEXT context)
{
	struct adapter **link = find_adapter(ia);
	struct region *region = find_region(*link, context);

	if (region)
		return region;
	if (!*link)
		*link = calloc(1, sizeof(**link));
	if (!*link)
		return NULL;
	(*link)->ia = ia;
	region = malloc(sizeof(*region));
	if (!region)
		return NULL;
	region->context = context;
	if (tsearch(region, &(*link)->regions, compare))
		return region;
	free(region);
	return NULL;
}

/* A new LMR may reuse a context before the thread that freed the old LMR has removed it here. */
bool regions_add(DAT_IA_HANDLE ia, DAT_LMR_CONTEXT context, DAT_LMR_HANDLE lmr)
{
	struct region *region;

	lock();
	region = find_or_add(ia, context);
	if (region)
		region->lmr = lmr;
	unlock();
	return region != NULL;
}

void regions_remove(DAT_IA_HANDLE ia, DAT_LMR_CONTEXT context, DAT_LMR_HANDLE lmr)
{
	struct adapter *adapter;
	struct region *region;

	lock();
	adapter = *find_adapter(ia);
	region = find_region(adapter, context);
	if (region && region->lmr == lmr) {
		tdelete(region, &adapter->regions, compare);
		free(region);
	}
	unlock();
}

void regions_remove_all(DAT_IA_HANDLE ia)
{
	struct adapter **link, *adapter;

	lock();
	link = find_adapter(ia);
	adapter = *link;
	if (adapter) {
		*link = adapter->next;
		tdestroy(adapter->regions, free);
		free(adapter);
	}
	unlock();
}

DAT_LMR_HANDLE regions_find(DAT_IA_HANDLE ia, DAT_LMR_CONTEXT context)
{
	const struct region *region;
	DAT_LMR_HANDLE lmr;

	lock();
	region = find_region(*find_adapter(ia), context);
	lmr = region ? region->lmr : DAT_HANDLE_NULL;
	unlock();
	return lmr;
}
