/* The locks, and what becomes of them in a fork. */
#include "dat/lock.h"

#include "util/thread.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t load_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

/* Under the load lock. */
static unsigned int load_depth;
static int cancel_state;

void lock_tables(void)
{
	pthread_mutex_lock(&table_lock);
}

void unlock_tables(void)
{
	pthread_mutex_unlock(&table_lock);
}

void lock_loading(void)
{
	int state = cancellation_disable();

	pthread_mutex_lock(&load_lock);
	if (!load_depth++)
		cancel_state = state;
}

void unlock_loading(void)
{
	int state = load_depth > 1 ? PTHREAD_CANCEL_DISABLE : cancel_state;

	if (load_depth) /* 0 in the child of a provider that forked while it was loading */
		load_depth--;
	pthread_mutex_unlock(&load_lock);
	cancellation_restore(state);
}

/*
 * A fork does not take the load lock, because the providers' fork handlers have taken their own
 * locks by then, which is the wrong order. The child resets it, and at worst starts a provider
 * twice.
 */
static void resume_in_child(void)
{
	load_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	load_depth = 0;
	unlock_tables();
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
	pthread_atfork(lock_tables, unlock_tables, resume_in_child);
}
