/* The steps that most measures begin with. */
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

struct link *connect_one(unsigned int depth)
{
	struct link *link;

	begin(1, depth);
	connect_links(&link, 1);
	return link;
}

struct end make_end(struct link *link, unsigned int lane)
{
	return (struct end){ .link = link,
			     .lane = lane,
			     .out = memory_make(settings.size),
			     .in = memory_make(settings.size) };
}

void reap(struct end *end)
{
	if (next_outcome(end->lane) == SENT)
		end->sent++;
	else
		end->received++;
}

void send_message(struct end *end)
{
	stack_send(end->link, &end->out);
	end->posted++;
}
