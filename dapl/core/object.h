/*
 * What every object begins with. A call that races a free may still look at the object, so its
 * memory is never freed, only reused for another of its type.
 */
#ifndef DAPL_CORE_OBJECT_H
#define DAPL_CORE_OBJECT_H

#include <dat2/dat_registry.h>
#include <stdint.h>

#include "dapl/core/handle.h"
#include "dapl/core/status.h"
#include "util/list.h"
#include "util/lock.h"

#define OBJECT_TYPES DAT_HANDLE_TYPE_EXTENSION_BASE
#define OBJECT_LAST_NUMBER ((UINT32_C(1) << 28) - 1)

struct ia;

struct object {
	atomic_uintptr_t tag; /* object_tag() while the handle is good, else 0 */
	struct lock lock;     /* for an IA, the control lock */
	atomic_uint visitors; /* threads that use it with its lock down */
	DAT_HANDLE handle;
	struct ia *ia;

	/* Under the control lock. */
	struct list link; /* among the IA's objects of this type */
	DAT_CONTEXT context;
	unsigned int type : 4;    /* DAT_HANDLE_TYPE */
	unsigned int number : 28; /* for datinfo: the IA counts each type from 1 */
	uint32_t users;           /* objects that keep it from being freed */
};

static inline uintptr_t object_tag(DAT_HANDLE handle, DAT_HANDLE_TYPE type)
{
	return (uintptr_t)handle + type;
}

static inline enum lock_rank object_rank(DAT_HANDLE_TYPE type)
{
	if (type == DAT_HANDLE_TYPE_EP || type == DAT_HANDLE_TYPE_SRQ)
		return RANK_POSTING;
	if (type == DAT_HANDLE_TYPE_IA)
		return RANK_CONTROL;
	return type == DAT_HANDLE_TYPE_EVD ? RANK_EVD : RANK_TABLE;
}

/*
 * Only for a call's first argument, which the registry has shown to be ours. A stale handle gives
 * some object, and perhaps another the next time, so check the one returned with object_is.
 */
static inline struct object *object_at(DAT_HANDLE handle)
{
	return atomic_load_explicit(&((struct handle *)handle)->object, memory_order_acquire);
}

/* False if it is stale or of another type. Without the object's lock, that can change at once. */
static inline bool object_is(const struct object *object, DAT_HANDLE handle, DAT_HANDLE_TYPE type)
{
	return likely(atomic_load_explicit(&object->tag, memory_order_acquire) ==
		      object_tag(handle, type));
}

/* The object with its lock held, or NULL for a bad handle. */
void *object_lock(DAT_HANDLE handle, DAT_HANDLE_TYPE type);

/* Takes the lock if that needs no wait. The caller then checks the handle. */
static inline bool object_try_lock(struct object *object, DAT_HANDLE_TYPE type)
{
	lock_assert_may_take(object_rank(type));
	return likely(lock_try(&object->lock, object_rank(type)));
}

DAT_RETURN object_wake_with(struct object *object, DAT_RETURN status);

/* Drops the lock as a call's last act, so that the call need keep nothing across a wake-up. */
static inline DAT_RETURN object_unlock_with(struct object *object, DAT_RETURN status)
{
	return lock_release(&object->lock) ? object_wake_with(object, status) : status;
}

/* Says nothing of a handle, unless a lock or a visit has kept the memory from being reused. */
static inline bool object_is_live(const struct object *object)
{
	return atomic_load_explicit(&object->tag, memory_order_relaxed) != 0;
}

/* For any struct that starts with an object; null for NULL. */
static inline DAT_HANDLE handle_of(const void *object)
{
	return object ? ((const struct object *)object)->handle : DAT_HANDLE_NULL;
}

/* The object, or NULL unless the handle is good. Any value at all may be passed. */
void *object_find(DAT_HANDLE handle, DAT_HANDLE_TYPE type);

/* Zeroed but for the header, or NULL. Under the control lock. */
void *object_create(struct ia *ia, DAT_HANDLE_TYPE type, size_t size);
void *object_create_ia(const DAT_PROVIDER *table, size_t size);
void object_destroy(struct object *object);

/* Makes the handle stale. */
void object_revoke(struct object *object);

/* A visit begins under the object's lock, while it is live. */
void object_visit(struct object *object);
void object_leave(struct object *object);
/* After object_revoke, without the object's lock. */
void object_await_visitors(struct object *object);

/* Shows each live IA to `look`, which may read only what never changes, and take no lock. */
void object_for_each_ia(void (*look)(const struct ia *ia, void *context), void *context);

/* In a child every handle is stale, so that nothing there can disturb the parent's connections. */
void objects_before_fork(void);
void objects_after_fork(bool in_child);

/* Holds an IA's control lock, with cancellation off, until the variable's block ends. */
struct scope {
	struct ia *ia;
	int cancel_state;
};

#define SCOPE(name) struct scope name __attribute__((cleanup(scope_leave))) = { 0 }

/* Each returns the object, or NULL for a bad handle. */
void *scope_enter(struct scope *scope, DAT_HANDLE handle, DAT_HANDLE_TYPE type);
struct object *scope_enter_any(struct scope *scope, DAT_HANDLE handle);
/* A further handle, which must be of the same IA. */
void *scope_find(const struct scope *scope, DAT_HANDLE handle, DAT_HANDLE_TYPE type);

void scope_begin(struct scope *scope, struct ia *ia);
void scope_leave(struct scope *scope);

#endif
