#include "util/loop.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "util/thread.h"

enum {
	BATCH = 64
};

struct loop {
	struct lock *control; /* guards all but the tasks */
	pthread_t thread;
	bool stopping;
	int epoll;
	struct loop_watch bell;

	struct epoll_event batch[BATCH];
	int batch_size;
	unsigned int additions;
	unsigned int removals;

	struct loop_timer *timers;
	uint64_t sleeps_until; /* 0 while awake */
	uint64_t last_alarm;

	atomic_uintptr_t busy_thread; /* the loop's own, while it holds the control lock */
	atomic_uint *owed_wake;       /* only that thread uses it */

	struct lock task_lock; /* a leaf */
	struct list tasks;
};

static bool is_busy_here(const struct loop *loop)
{
	return atomic_load_explicit(&loop->busy_thread, memory_order_relaxed) ==
	       (uintptr_t)pthread_self();
}

const struct lock *loop_control_lock(const struct loop *loop)
{
	return loop->control;
}

void loop_wake(struct loop *loop, atomic_uint *word)
{
	if (is_busy_here(loop) && !loop->owed_wake)
		loop->owed_wake = word;
	else
		futex_wake(word);
}

bool loop_unlock(struct loop *loop)
{
	bool was_busy = is_busy_here(loop);
	atomic_uint *owed = was_busy ? loop->owed_wake : NULL;

	if (was_busy) {
		loop->owed_wake = NULL;
		loop->busy_thread = 0;
	}
	lock_drop(loop->control);
	if (owed)
		futex_wake(owed);
	return was_busy;
}

void loop_relock(struct loop *loop, bool is_busy)
{
	lock_take(loop->control, RANK_CONTROL);
	if (is_busy)
		loop->busy_thread = (uintptr_t)pthread_self();
}

static int control_epoll(struct loop *loop, int operation, struct loop_watch *watch,
			 uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };

	lock_assert_held(loop->control);
	return epoll_ctl(loop->epoll, operation, watch->fd, &event) ? errno : 0;
}

int loop_watch_add(struct loop *loop, struct loop_watch *watch, int fd, uint32_t events,
		   void (*ready)(struct loop_watch *watch, uint32_t events))
{
	watch->fd = fd;
	int error = control_epoll(loop, EPOLL_CTL_ADD, watch, events);

	watch->ready = error ? NULL : ready;
	loop->additions += !error;
	return error;
}

int loop_watch_change(struct loop *loop, struct loop_watch *watch, uint32_t events)
{
	return control_epoll(loop, EPOLL_CTL_MOD, watch, events);
}

void loop_watch_remove(struct loop *loop, struct loop_watch *watch)
{
	if (!watch->ready)
		return;
	control_epoll(loop, EPOLL_CTL_DEL, watch, 0);
	watch->ready = NULL;
	loop->removals++;
	for (int i = 0; i < loop->batch_size; i++)
		if (loop->batch[i].data.ptr == watch)
			loop->batch[i].data.ptr = NULL;
}

/* Joins two heaps. `prev` is a node's previous sibling, or its parent if it has none. */
static struct loop_timer *meld(struct loop_timer *a, struct loop_timer *b)
{
	if (!a || !b)
		return a ? a : b;
	struct loop_timer *root = b->deadline < a->deadline ? b : a;
	struct loop_timer *child = root == a ? b : a;

	child->prev = root;
	child->next = root->child;
	if (child->next)
		child->next->prev = child;
	root->child = child;
	return root;
}

static struct loop_timer *pop_sibling(struct loop_timer **siblings)
{
	struct loop_timer *first = *siblings;

	if (first) {
		*siblings = first->next;
		first->next = NULL;
		first->prev = NULL;
	}
	return first;
}

static struct loop_timer *meld_siblings(struct loop_timer *siblings)
{
	struct loop_timer *pairs = NULL;
	struct loop_timer *root = NULL;

	while (siblings) {
		struct loop_timer *first = pop_sibling(&siblings);
		struct loop_timer *pair = meld(first, pop_sibling(&siblings));

		pair->next = pairs;
		pairs = pair;
	}
	while (pairs)
		root = meld(root, pop_sibling(&pairs));
	return root;
}

void loop_timer_stop(struct loop *loop, struct loop_timer *timer)
{
	if (!timer->expired)
		return;
	lock_assert_held(loop->control);
	if (timer == loop->timers)
		loop->timers = NULL;
	else if (timer->prev->child == timer)
		timer->prev->child = timer->next;
	else
		timer->prev->next = timer->next;
	if (timer->next)
		timer->next->prev = timer->prev;
	loop->timers = meld(loop->timers, meld_siblings(timer->child));
	*timer = (struct loop_timer){ 0 };
}

void loop_timer_start(struct loop *loop, struct loop_timer *timer, uint64_t delay,
		      void (*expired)(struct loop_timer *timer))
{
	lock_assert_held(loop->control);
	loop_timer_stop(loop, timer);
	*timer = (struct loop_timer){ .expired = expired, .deadline = clock_now() + delay };
	loop->timers = meld(loop->timers, timer);
	if (timer->deadline < loop->sleeps_until) {
		loop->sleeps_until = 0;
		bell_ring(loop->bell.fd);
	}
}

static void run_timers(struct loop *loop)
{
	uint64_t now = loop->timers ? clock_now() : 0;

	while (loop->timers && loop->timers->deadline <= now) {
		struct loop_timer *timer = loop->timers;
		void (*expired)(struct loop_timer *) = timer->expired;

		loop_timer_stop(loop, timer);
		expired(timer);
	}
}

void loop_task_defer(struct loop *loop, struct loop_task *task, void (*run)(struct loop_task *task))
{
	lock_take(&loop->task_lock, RANK_LEAF);
	if (!task->run) {
		if (list_is_empty(&loop->tasks) && !is_busy_here(loop))
			bell_ring(loop->bell.fd);
		task->run = run;
		list_append(&loop->tasks, &task->link);
	}
	lock_drop(&loop->task_lock);
}

void loop_task_cancel(struct loop *loop, struct loop_task *task)
{
	lock_take(&loop->task_lock, RANK_LEAF);
	if (task->run)
		list_remove(&task->link);
	task->run = NULL;
	lock_drop(&loop->task_lock);
}

/* Runs a bounded number, so that tasks which defer themselves do not starve the watches. */
static void run_tasks(struct loop *loop)
{
	lock_take(&loop->task_lock, RANK_LEAF);
	for (int i = 0; i < BATCH && !list_is_empty(&loop->tasks); i++) {
		struct loop_task *task = container_of(loop->tasks.next, struct loop_task, link);
		void (*run)(struct loop_task *) = task->run;

		list_remove(&task->link);
		task->run = NULL;
		lock_drop(&loop->task_lock);
		run(task);
		lock_take(&loop->task_lock, RANK_LEAF);
	}
	if (!list_is_empty(&loop->tasks))
		bell_ring(loop->bell.fd);
	lock_drop(&loop->task_lock);
}

static int milliseconds_until(uint64_t deadline)
{
	if (deadline == CLOCK_NEVER)
		return -1;
	uint64_t now = clock_now();
	uint64_t left = deadline > now ? (deadline - now + NS_PER_MS - 1) / NS_PER_MS : 0;

	return left > INT_MAX ? INT_MAX : (int)left;
}

/* A stopped timer's wake-up is kept, so starting a later timer need not wake the thread. */
static uint64_t next_alarm(struct loop *loop)
{
	if (loop->last_alarm != CLOCK_NEVER && loop->last_alarm <= clock_now())
		loop->last_alarm = CLOCK_NEVER;
	if (loop->timers && loop->timers->deadline < loop->last_alarm)
		loop->last_alarm = loop->timers->deadline;
	return loop->last_alarm;
}

static void fetch_batch(struct loop *loop, uint64_t deadline)
{
	unsigned int removals = loop->removals;
	uint64_t alarm = next_alarm(loop);

	if (alarm < deadline)
		deadline = alarm;
	loop->sleeps_until = deadline;
	bool was_busy = loop_unlock(loop);
	int count = epoll_wait(loop->epoll, loop->batch, BATCH, milliseconds_until(deadline));

	loop_relock(loop, was_busy);
	loop->sleeps_until = 0;
	/* A watch removed while the lock was down may be in the batch. */
	if (count > 0 && removals != loop->removals)
		count = epoll_wait(loop->epoll, loop->batch, BATCH, 0);
	loop->batch_size = count > 0 ? count : 0;
}

static void run_batch(struct loop *loop)
{
	for (int i = 0; i < loop->batch_size; i++) {
		struct loop_watch *watch = loop->batch[i].data.ptr;

		if (watch)
			watch->ready(watch, loop->batch[i].events);
	}
	loop->batch_size = 0;
}

/* epoll rotates among the ready watches, so reading as many events as watches covers them all. */
void loop_catch_up(struct loop *loop)
{
	int left = (int)(loop->additions - loop->removals);
	int count;

	lock_assert_held(loop->control);
	do {
		count = epoll_wait(loop->epoll, loop->batch, BATCH, 0);
		loop->batch_size = count > 0 ? count : 0;
		run_batch(loop);
		left -= BATCH;
	} while (count == BATCH && left > 0);
	run_timers(loop);
}

void loop_turn(struct loop *loop, uint64_t deadline)
{
	lock_assert_held(loop->control);
	fetch_batch(loop, deadline);
	run_batch(loop);
	run_timers(loop);
	run_tasks(loop);
}

/* datinfo takes a thread of this name to mean that an adapter is open, not opening or closed. */
static void *run_loop(void *argument)
{
	struct loop *loop = argument;

	loop_relock(loop, true);
	thread_name_self("dapl-control");
	while (!loop->stopping)
		loop_turn(loop, CLOCK_NEVER);
	thread_name_self("dapl-close");
	loop_unlock(loop);
	return NULL;
}

static void answer_bell(struct loop_watch *watch, uint32_t events)
{
	(void)events;
	bell_clear(watch->fd);
}

static int start(struct loop *loop)
{
	loop->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (loop->epoll < 0)
		return errno;
	int bell = bell_open();

	if (bell < 0)
		return errno;
	int error = loop_watch_add(loop, &loop->bell, bell, EPOLLIN, answer_bell);

	return error ? error : thread_start(&loop->thread, NULL, run_loop, loop);
}

int loop_create(struct lock *control, struct loop **created)
{
	struct loop *loop = calloc(1, sizeof(*loop));

	if (!loop)
		return ENOMEM;
	loop->control = control;
	loop->bell.fd = -1;
	list_init(&loop->tasks);
	int error = start(loop);

	if (error)
		loop_destroy(loop);
	else
		*created = loop;
	return error;
}

bool loop_is_this_thread(const struct loop *loop)
{
	return pthread_equal(loop->thread, pthread_self());
}

void loop_stop(struct loop *loop)
{
	loop->stopping = true;
	bell_ring(loop->bell.fd);
	lock_drop(loop->control);
	pthread_join(loop->thread, NULL);
	lock_take(loop->control, RANK_CONTROL);
}

void loop_destroy(struct loop *loop)
{
	if (loop->bell.fd >= 0)
		close(loop->bell.fd);
	if (loop->epoll >= 0)
		close(loop->epoll);
	free(loop);
}
