/* The steps that most measures begin with. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test/bench/bench.h"

void begin(unsigned int links, unsigned int depth)
{
	union name theirs;

	stack_open();
	stack_prepare(links, depth);
	if (settings.is_server || stack_is_connectionless)
		stack_listen(ntohs(settings.server.sin_port));
	exchange(&settings.listener, &theirs, sizeof(theirs));
	if (!settings.is_server || stack_is_connectionless)
		settings.listener = theirs;
}

struct link *await_news(enum news wanted, unsigned int lane)
{
	struct link *link;

	if (stack_await(lane, &link) != wanted)
		give_up("a connection %s", wanted == NEWS_ESTABLISHED ? "ended" : "began");
	return link;
}

void connect_links(struct link **links, unsigned int count)
{
	if (stack_is_connectionless) {
		for (unsigned int i = 0; i < count; i++)
			links[i] = stack_connect(&settings.server, 0);
		return;
	}
	for (unsigned int i = 0; i < count && !settings.is_server; i++)
		stack_connect(&settings.server, 0);
	for (unsigned int i = 0; i < count; i++)
		links[i] = await_news(NEWS_ESTABLISHED, 0);
}

struct memory registered_memory(size_t size)
{
	struct memory memory = { .size = size };

	if (posix_memalign((void **)&memory.bytes, getpagesize(), size))
		give_up("out of memory");
	memset(memory.bytes, 0, size);
	stack_register(&memory);
	return memory;
}

enum outcome next_outcome(unsigned int lane)
{
	for (;;) {
		enum outcome outcome = settings.waits ? stack_wait(lane) : stack_poll(lane);

		if (outcome != NOTHING_YET)
			return outcome;
		if (settings.yields)
			sched_yield();
	}
}
