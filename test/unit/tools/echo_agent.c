/* An agent for launch.c's tests. It replies with its order, after any "work" that it asks for. */
#include "tools/datcluster/agents.h"
#include "tools/lib/report.h"
#include "tools/lib/timing.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

static void obey(const struct coordinator *coordinator, json_object *order)
{
	double end = clock_now() + json_object_get_double(json_object_object_get(order, "work"));

	printf("a stray line\n");
	while (clock_now() < end && coordinator->keep_alive())
		poll(NULL, 0, 20);
	json_object_object_add(order, "pid", json_object_new_int(getpid()));
}

int main(void)
{
	report_begin("echo_agent");
	const struct coordinator *coordinator = launched_coordinator();

	for (json_object *order; (order = coordinator->take_order());) {
		obey(coordinator, order);
		coordinator->reply(order);
	}
	return report_end();
}
