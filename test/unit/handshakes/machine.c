/* The clock, the loop and the heap. local.mk puts these in place of the real ones. */
#include <malloc.h>
#include <stdlib.h>

#include "test/unit/handshakes/world.h"

#define SIMULATES(name) __typeof__(name) simulated_##name __asm__("__wrap_" #name)
#define ORIGINAL(name) __typeof__(name) original_##name __asm__("__real_" #name)

SIMULATES(clock_now);
SIMULATES(loop_timer_start);
SIMULATES(loop_timer_stop);
SIMULATES(loop_task_defer);
SIMULATES(loop_task_cancel);
SIMULATES(malloc);
SIMULATES(calloc);
SIMULATES(free);
ORIGINAL(malloc);
ORIGINAL(free);

enum {
	POISON = 0xdb
};

static struct loop_timer timers; /* the head of a ring, in order of deadline */
static struct list tasks;

void machine_start(void)
{
	timers = (struct loop_timer){ .next = &timers, .prev = &timers };
	list_init(&tasks);
	world.now = NS_PER_S;
	world.blocks = 0;
}

uint64_t simulated_clock_now(void)
{
	return world.now;
}

void simulated_loop_timer_stop(struct loop *loop, struct loop_timer *timer)
{
	(void)loop;
	if (!timer->expired)
		return;
	timer->prev->next = timer->next;
	timer->next->prev = timer->prev;
	timer->expired = NULL;
}

/* The search starts at the nearer end, since a flood leaves thousands of timers at the far one. */
static struct loop_timer *last_due_by(uint64_t deadline)
{
	struct loop_timer *early = &timers, *late = timers.prev;

	for (; late->deadline > deadline; early = early->next, late = late->prev)
		if (early->next->deadline > deadline)
			return early;
	return late;
}

void simulated_loop_timer_start(struct loop *loop, struct loop_timer *timer, uint64_t delay,
				void (*expired)(struct loop_timer *timer))
{
	simulated_loop_timer_stop(loop, timer);
	struct loop_timer *before = last_due_by(world.now + delay);

	*timer = (struct loop_timer){ expired, world.now + delay, NULL, before->next, before };
	before->next->prev = timer;
	before->next = timer;
}

void simulated_loop_task_defer(struct loop *loop, struct loop_task *task,
			       void (*run)(struct loop_task *task))
{
	(void)loop;
	if (!task->run)
		list_append(&tasks, &task->link);
	task->run = run;
}

void simulated_loop_task_cancel(struct loop *loop, struct loop_task *task)
{
	(void)loop;
	if (task->run)
		list_remove(&task->link);
	task->run = NULL;
}

static bool run_task(void)
{
	if (list_is_empty(&tasks))
		return false;
	struct loop_task *task = container_of(tasks.next, struct loop_task, link);
	void (*run)(struct loop_task * task) = task->run;

	simulated_loop_task_cancel(NULL, task);
	run(task);
	return true;
}

static bool run_timer(uint64_t end)
{
	struct loop_timer *timer = timers.next;
	void (*expired)(struct loop_timer * timer) = timer->expired;

	if (timer == &timers || timer->deadline > end)
		return false;
	world.now = timer->deadline;
	simulated_loop_timer_stop(NULL, timer);
	expired(timer);
	return true;
}

void world_run(uint64_t duration)
{
	uint64_t end = world.now + duration;

	world.is_in_loop = true;
	while (run_task() || run_timer(end))
		;
	world.is_in_loop = false;
	world.now = end;
}

bool world_is_idle(void)
{
	return timers.next == &timers && list_is_empty(&tasks);
}

/* A test library that is linked statically allocates through these functions too. */
static bool is_in_transport(void)
{
	return world.is_in_loop || world.depth;
}

void *simulated_malloc(size_t size)
{
	if (!is_in_transport())
		return original_malloc(size);
	void *block = world.fails_next_allocation ? NULL : original_malloc(size);

	world.fails_next_allocation = false;
	world.blocks += block != NULL;
	return block;
}

/* A compiler may make this of a malloc and a memset. */
void *simulated_calloc(size_t count, size_t size)
{
	void *block = simulated_malloc(count * size);

	return block ? memset(block, 0, count * size) : NULL;
}

/* The poison makes a use after this crash, even with no sanitizer. */
void simulated_free(void *block)
{
	if (block && is_in_transport()) {
		world.blocks--;
		memset(block, POISON, malloc_usable_size(block));
	}
	original_free(block);
}
