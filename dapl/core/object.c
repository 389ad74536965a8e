/* Object memory, and the calls that take a handle of any type. */
#include "dapl/core/object.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include "dapl/core/api.h"
#include "dapl/core/ia.h"
#include "util/thread.h"

enum {
	OBJECT_ALIGNMENT = 64, /* so that no two share a cache line */
	/* Programs read a request's private data after the accept that frees it. */
	RESTING_SLOTS = 64,
	FIRST_CHUNK_SLOTS = 16,
	MAX_CHUNK_SLOTS = 16384,
};

#define VISITORS_AWAITED 0x80000000U

static_assert((int)OBJECT_TYPES <= HANDLE_SIZE, "no two handles share a tag");
static_assert((int)OBJECT_TYPES <= 16, "a type fits its four bits");

struct chunk {
	struct chunk *next;
	char *slots;
	size_t slot_size;
	size_t capacity;
	size_t used;
};

static struct pool {
	struct chunk *chunks; /* newest first */
	struct list freed;
	size_t freed_count;
} pools[OBJECT_TYPES];

static struct lock pools_lock; /* a leaf; it guards the handles too */
static struct object nobody;   /* never live */

static struct object *slot_at(const struct chunk *chunk, size_t index)
{
	return (void *)(chunk->slots + index * chunk->slot_size);
}

static struct chunk *add_chunk(struct pool *pool, size_t size)
{
	struct chunk *last = pool->chunks;
	size_t slot_size = (size + OBJECT_ALIGNMENT - 1) & ~(size_t)(OBJECT_ALIGNMENT - 1);
	size_t capacity = last ? last->capacity * 2 : FIRST_CHUNK_SLOTS;

	if (capacity > MAX_CHUNK_SLOTS)
		capacity = MAX_CHUNK_SLOTS;
	struct chunk *chunk = calloc(1, sizeof(*chunk) + OBJECT_ALIGNMENT + capacity * slot_size);

	if (!chunk)
		return NULL;
	char *body = (char *)(chunk + 1);

	chunk->slots = body + (-(uintptr_t)body & (OBJECT_ALIGNMENT - 1));
	chunk->slot_size = slot_size;
	chunk->capacity = capacity;
	chunk->next = last;
	if (!last)
		list_init(&pool->freed);
	pool->chunks = chunk;
	return chunk;
}

static void give_back(struct pool *pool, struct object *object)
{
	list_append(&pool->freed, &object->link);
	pool->freed_count++;
}

static struct object *take_freed(struct pool *pool)
{
	struct object *oldest = container_of(pool->freed.next, struct object, link);

	list_remove(&oldest->link);
	pool->freed_count--;
	return oldest;
}

static struct object *take_slot(struct pool *pool, size_t size)
{
	lock_assert_held(&pools_lock);
	if (pool->freed_count > RESTING_SLOTS)
		return take_freed(pool);
	struct chunk *chunk = pool->chunks;

	if (!chunk || chunk->used == chunk->capacity)
		chunk = add_chunk(pool, size);
	return chunk ? slot_at(chunk, chunk->used++) : NULL;
}

static struct object *create(struct ia *ia, const DAT_PROVIDER *table, DAT_HANDLE_TYPE type,
			     size_t size)
{
	lock_take(&pools_lock, RANK_POOLS);
	struct object *object = take_slot(&pools[type], size);
	struct handle *handle = object ? handle_issue(table, object, &nobody) : NULL;

	if (object && !handle)
		give_back(&pools[type], object);
	lock_drop(&pools_lock);
	if (!handle)
		return NULL;
	memset(object + 1, 0, size - sizeof(*object));
	object->handle = handle;
	__atomic_store_n(&object->ia, ia ? ia : (struct ia *)object, __ATOMIC_RELAXED);
	object->visitors = 0;
	object->context.as_64 = 0;
	object->type = type;
	object->number = ia ? ia->objects_made[type]++ % OBJECT_LAST_NUMBER + 1 : 0;
	object->users = 0;
	list_init(&object->link);
	object->tag = object_tag(object->handle, type);
	return object;
}

void *object_create(struct ia *ia, DAT_HANDLE_TYPE type, size_t size)
{
	const struct handle *handle = ia->object.handle;
	struct object *object = create(ia, handle->table, type, size);

	if (!object)
		return NULL;
	list_append(&ia->objects[type], &object->link);
	ia->object_counts[type]++;
	ia->counters[DCNT_IA_MEM_ALLOC]++;
	ia->counters[DCNT_IA_MEM_ALLOC_DATA] += size;
	return object;
}

void *object_create_ia(const DAT_PROVIDER *table, size_t size)
{
	return create(NULL, table, DAT_HANDLE_TYPE_IA, size);
}

void object_revoke(struct object *object)
{
	object->tag = 0;
}

void object_destroy(struct object *object)
{
	struct pool *pool = &pools[object->type];

	object_revoke(object);
	inspect_forget(&object->ia->inspector, object);
	list_remove(&object->link);
	object->ia->object_counts[object->type]--;
	object->ia->counters[DCNT_IA_MEM_FREE]++;
	lock_take(&pools_lock, RANK_POOLS);
	handle_free(object->handle);
	give_back(pool, object);
	lock_drop(&pools_lock);
}

void *object_find(DAT_HANDLE handle, DAT_HANDLE_TYPE type)
{
	if (!handle_is_ours(handle))
		return NULL;
	struct object *object = object_at(handle);

	return object_is(object, handle, type) ? object : NULL;
}

/* The lock keeps an IA that closes meanwhile from being reused. */
void object_for_each_ia(void (*look)(const struct ia *ia, void *context), void *context)
{
	lock_take(&pools_lock, RANK_POOLS);
	for (struct chunk *chunk = pools[DAT_HANDLE_TYPE_IA].chunks; chunk; chunk = chunk->next)
		for (size_t i = 0; i < chunk->used; i++)
			if (slot_at(chunk, i)->tag)
				look((struct ia *)slot_at(chunk, i), context);
	lock_drop(&pools_lock);
}

/* It looks before it waits, because a forked child's stale objects may stay locked for ever. */
void *object_lock(DAT_HANDLE handle, DAT_HANDLE_TYPE type)
{
	struct object *object = object_at(handle);

	if (!object_is(object, handle, type))
		return NULL;
	lock_take(&object->lock, object_rank(type));
	if (object_is(object, handle, type))
		return object;
	lock_drop(&object->lock);
	return NULL;
}

RARELY DAT_RETURN object_wake_with(struct object *object, DAT_RETURN status)
{
	futex_wake(&object->lock.state);
	return status;
}

void object_visit(struct object *object)
{
	lock_assert_held(&object->lock);
	object->visitors++;
}

void object_leave(struct object *object)
{
	if (--object->visitors == VISITORS_AWAITED)
		futex_wake(&object->visitors);
}

void object_await_visitors(struct object *object)
{
	atomic_fetch_or(&object->visitors, VISITORS_AWAITED);
	for (unsigned int seen = object->visitors; seen != VISITORS_AWAITED;
	     seen = object->visitors)
		futex_sleep(&object->visitors, seen);
	/* The last may have left while it still held the lock. */
	lock_take(&object->lock, object_rank(object->type));
	lock_drop(&object->lock);
}

void objects_before_fork(void)
{
	lock_take(&pools_lock, RANK_POOLS);
}

/* The parent's threads may have held any slot's lock, so the child uses none of them again. */
static void abandon(struct pool *pool)
{
	for (struct chunk *chunk = pool->chunks; chunk; chunk = chunk->next)
		for (size_t i = 0; i < chunk->used; i++)
			if (object_is_live(slot_at(chunk, i)))
				object_revoke(slot_at(chunk, i));
	list_init(&pool->freed);
	pool->freed_count = 0;
}

void objects_after_fork(bool in_child)
{
	for (int type = 0; in_child && type < OBJECT_TYPES; type++)
		abandon(&pools[type]);
	lock_drop(&pools_lock);
}

#ifdef __SANITIZE_ADDRESS__
/* A pointer left in a dead object would hide a leak from the check at exit, which skips poison. */
__attribute__((destructor)) static void poison_the_dead(void)
{
	if (!lock_try(&pools_lock, RANK_POOLS))
		return;
	for (struct pool *pool = pools; pool < pools + OBJECT_TYPES; pool++)
		while (pool->freed_count) {
			struct object *dead = take_freed(pool);

			ASAN_POISON_MEMORY_REGION(dead + 1,
						  pool->chunks->slot_size - sizeof(*dead));
		}
	lock_drop(&pools_lock);
}
#endif

void scope_begin(struct scope *scope, struct ia *ia)
{
	scope->cancel_state = cancellation_disable();
	scope->ia = ia;
	lock_take(&ia->object.lock, RANK_CONTROL);
}

void scope_leave(struct scope *scope)
{
	if (!scope->ia)
		return;
	lock_drop(&scope->ia->object.lock);
	scope->ia = NULL;
	cancellation_restore(scope->cancel_state);
}

/* For an object that may be freed, and its memory reused, at any moment. */
static struct ia *owner_of(const struct object *object)
{
	return __atomic_load_n(&object->ia, __ATOMIC_RELAXED);
}

void *scope_enter(struct scope *scope, DAT_HANDLE handle, DAT_HANDLE_TYPE type)
{
	struct object *object = object_find(handle, type);

	if (!object)
		return NULL;
	scope_begin(scope, owner_of(object));
	/* It may have gone while we waited; a closing IA revokes its own handle first. */
	if (!object_is_live(&scope->ia->object) || !object_is(object, handle, type))
		return NULL;
	return owner_of(object) == scope->ia ? object : NULL;
}

struct object *scope_enter_any(struct scope *scope, DAT_HANDLE handle)
{
	for (int type = 0; type < OBJECT_TYPES; type++)
		if (object_find(handle, (DAT_HANDLE_TYPE)type))
			return scope_enter(scope, handle, (DAT_HANDLE_TYPE)type);
	return NULL;
}

void *scope_find(const struct scope *scope, DAT_HANDLE handle, DAT_HANDLE_TYPE type)
{
	struct object *object = object_find(handle, type);

	return object && owner_of(object) == scope->ia ? object : NULL;
}

DAT_RETURN api_set_consumer_context(DAT_HANDLE handle, DAT_CONTEXT context)
{
	SCOPE(scope);
	struct object *object = scope_enter_any(&scope, handle);

	if (!object)
		return bad_handle(DAT_NO_SUBTYPE);
	object->context = context;
	return DAT_SUCCESS;
}

DAT_RETURN api_get_consumer_context(DAT_HANDLE handle, DAT_CONTEXT *context)
{
	SCOPE(scope);
	const struct object *object = scope_enter_any(&scope, handle);

	if (!object)
		return bad_handle(DAT_NO_SUBTYPE);
	if (!context)
		return bad_argument(2);
	*context = object->context;
	return DAT_SUCCESS;
}

DAT_RETURN api_get_handle_type(DAT_HANDLE handle, DAT_HANDLE_TYPE *type)
{
	SCOPE(scope);
	const struct object *object = scope_enter_any(&scope, handle);

	if (!object)
		return bad_handle(DAT_NO_SUBTYPE);
	if (!type)
		return bad_argument(2);
	*type = object->type;
	return DAT_SUCCESS;
}
