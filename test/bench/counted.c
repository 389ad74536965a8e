/*
 * Calls for callgrind to count. Each kind goes through a function of its own, so that the
 * profile tells them apart; the figures printed are how often each ran.
 */
#include "test/bench/bench.h"

/* The volatile store keeps the compiler from merging them, and from making the call a jump. */
#define COUNTED(name, call)                                        \
	static volatile unsigned int name##_calls;                 \
	static __attribute__((noinline)) void counted_##name(void) \
	{                                                          \
		call;                                              \
		name##_calls++;                                    \
	}

enum {
	BACKLOG = 16
};

static struct link *caller, *callee;
static struct memory memory;

static void expect_completion(bool expected)
{
	if ((stack_poll(0) != NOTHING_YET) != expected)
		give_up(expected ? "a completion was late" : "a completion came unasked");
}

COUNTED(post_send, stack_send(caller, &memory))
COUNTED(post_recv, stack_post_receive(caller, &memory))
COUNTED(dequeue, expect_completion(true))
COUNTED(lone_dequeue, expect_completion(true))
COUNTED(empty_dequeue, expect_completion(false))

/* The callee is in lane 1. The pause lets the caller's completions arrive unseen. */
static void settle_callee(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		next_outcome(1);
	rest(settings.seconds / 10);
}

static void round_of(unsigned int count, void (*dequeue)(void))
{
	for (unsigned int i = 0; i < count; i++) {
		counted_post_recv();
		stack_post_receive(callee, &memory);
		counted_post_send();
	}
	settle_callee(count);
	for (unsigned int i = 0; i < count; i++)
		dequeue();
	for (unsigned int i = 0; i < count; i++)
		stack_send(callee, &memory);
	settle_callee(count);
	for (unsigned int i = 0; i < count; i++)
		dequeue();
	counted_empty_dequeue();
}

static void count_calls(void)
{
	stack_open();
	stack_prepare(2, 2 * BACKLOG);
	stack_listen(ntohs(settings.server.sin_port));
	caller = stack_connect(&settings.server, 0);
	struct link *first = await_news(NEWS_ESTABLISHED, 1);
	struct link *second = await_news(NEWS_ESTABLISHED, 1);

	callee = first == caller ? second : first;
	memory = memory_make(settings.size);
	for (uint64_t i = 0; i < settings.count; i++) {
		round_of(BACKLOG, counted_dequeue);
		round_of(1, counted_lone_dequeue);
	}
	figure("post_send", post_send_calls);
	figure("post_recv", post_recv_calls);
	figure("dequeue", dequeue_calls);
	figure("lone_dequeue", lone_dequeue_calls);
	figure("empty_dequeue", empty_dequeue_calls);
}

const struct measure counted_measures[] = { { "counted", count_calls, true }, { 0 } };
