#include "dapl/tcp/peer_set.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare_names(const void *one, const void *other)
{
	return memcmp(one, other, sizeof(struct wire_endpoint));
}

void *peer_set_find(const struct peer_set *set, struct wire_endpoint name)
{
	void *const *node = tfind(&name, &set->root, compare_names);

	return node ? *node : NULL;
}

void *peer_set_add(struct peer_set *set, struct wire_endpoint name, size_t size)
{
	struct wire_endpoint *record = calloc(1, size);

	if (!record)
		return NULL;
	*record = name;
	if (!tsearch(record, &set->root, compare_names)) {
		free(record);
		return NULL;
	}
	set->count++;
	return record;
}

void peer_set_remove(struct peer_set *set, void *record)
{
	tdelete(record, &set->root, compare_names);
	set->count--;
	free(record);
}

void peer_set_clear(struct peer_set *set)
{
	tdestroy(set->root, free);
	*set = (struct peer_set){ 0 };
}
