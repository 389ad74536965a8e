/* What it costs to make and free one thing, over and over. */
#include <stdlib.h>
#include <unistd.h>

#include "test/bench/bench.h"

static void report_each(const char *name, double began)
{
	figure(name, (clock_now() - began) * MICROSECONDS / (double)settings.count);
}

static void serve_cycles(uint64_t count)
{
	struct link *link;

	while (count)
		if (stack_await(0, &link) == NEWS_DISCONNECTED) {
			stack_free(link);
			count--;
		}
}

static void run_cycles(uint64_t count)
{
	struct link *link;

	for (uint64_t i = 0; i < count && !settings.is_server; i++) {
		connect_links(&link, 1);
		stack_disconnect(link);
		stack_free(link);
	}
	if (settings.is_server)
		serve_cycles(count);
	meet();
}

static void cycle(void)
{
	begin(64, 16);
	run_cycles(settings.count / 10 + 1);
	double began = clock_now();

	run_cycles(settings.count);
	report_each("cycle", began);
}

/* The first open, which loads the libraries, is left out. */
static void reopen(void)
{
	double began = 0;

	for (uint64_t i = 0; i <= settings.count; i++) {
		if (i == 1)
			began = clock_now();
		stack_open();
		stack_close(NULL, 0);
	}
	report_each("open", began);
}

static void registration(void)
{
	struct memory *regions = allocate(settings.count, sizeof(*regions));
	uint32_t page = getpagesize();
	uint8_t *bytes = allocate(settings.count, page);

	stack_open();
	stack_prepare(1, 1);
	for (uint64_t i = 0; i < settings.count; i++) {
		regions[i] = (struct memory){ .bytes = bytes + i * page, .size = page };
		regions[i].bytes[0] = 1;
	}
	double began = clock_now();

	for (uint64_t i = 0; i < settings.count; i++)
		stack_register(&regions[i]);
	for (uint64_t i = 0; i < settings.count; i++)
		stack_deregister(&regions[i]);
	report_each("register", began);
	free(bytes);
	free(regions);
}

const struct measure object_measures[] = {
	{ "cycle", cycle, false },
	{ "open", reopen, true },
	{ "register", registration, true },
	{ 0 },
};
