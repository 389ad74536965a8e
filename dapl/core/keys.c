#include "dapl/core/keys.h"

static struct list *bucket_of(struct key_table *table, uint32_t value)
{
	/* Devices vary a key's low byte, or the bits above it, or both. */
	return &table->buckets[(value ^ value >> 8 ^ value >> 16) % KEY_BUCKETS];
}

void keys_init(struct key_table *table)
{
	for (int i = 0; i < KEY_BUCKETS; i++)
		list_init(&table->buckets[i]);
}

void keys_add(struct key_table *table, struct key *key, uint32_t value,
	      const struct key_grant *grant)
{
	lock_take(&table->lock, RANK_TABLE);
	key->value = value;
	key->grant = *grant;
	key->invalidated = false;
	list_append(bucket_of(table, value), &key->link);
	lock_drop(&table->lock);
}

void keys_remove(struct key_table *table, struct key *key)
{
	lock_take(&table->lock, RANK_TABLE);
	list_remove(&key->link);
	lock_drop(&table->lock);
}

static struct key *search(struct key_table *table, uint32_t value)
{
	struct list *bucket = bucket_of(table, value);

	lock_assert_held(&table->lock);
	list_for_each(node, bucket) {
		struct key *key = container_of(node, struct key, link);

		if (key->value == value && !key->invalidated)
			return key;
	}
	return NULL;
}

void keys_invalidate(struct key_table *table, uint32_t value)
{
	lock_take(&table->lock, RANK_TABLE);
	struct key *key = search(table, value);

	if (key)
		key->invalidated = true;
	lock_drop(&table->lock);
}

bool keys_find(struct key_table *table, uint32_t value, struct key_grant *grant)
{
	lock_take(&table->lock, RANK_TABLE);
	const struct key *key = search(table, value);

	if (key)
		*grant = key->grant;
	lock_drop(&table->lock);
	return key != NULL;
}
