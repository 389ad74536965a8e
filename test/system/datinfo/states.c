/* Prints docs/states.md from the state table. */
#include <stdio.h>

#include "dapl/core/ep_state.h"

static const char introduction[] =
	"# Endpoint states\n\n"
	"The providers follow one table, in `dapl/core/ep_state.c`, and `datinfo --trace` checks traces\n"
	"against it. `make update-states` writes this page from it, and `make check` fails if the page is\n"
	"stale. States are `DAT_EP_STATE_` names, events are `DAT_CONNECTION_EVENT_` names, and causes are\n"
	"as a trace gives them.\n\n"
	"Each look-up of a [datagram endpoint](datagrams.md) goes through the table by itself, from\n"
	"`connect` or `accept` to one ending. `address found` is the ending of one that succeeds, and\n"
	"happens to nothing else.\n\n";

static const char table_heading[] =
	"## The table\n\n"
	"In a state that has no row for it, a call fails with `DAT_INVALID_STATE`, and news from the peer or\n"
	"the clock is ignored. A row that leaves the state as it is does not appear in a trace. After `free`\n"
	"and `close adapter` the endpoint is gone. `close adapter` is never refused, and nor is the `reject`\n"
	"of a request whose endpoint the provider made: that endpoint is destroyed.\n\n"
	"| State | Cause | Next state | Event |\n"
	"|---|---|---|---|\n";

static void print_arrow(DAT_EP_STATE from, DAT_EP_STATE to)
{
	int count = 0;

	for (enum ep_input input = 0; input < EP_INPUTS; input++) {
		const struct ep_rule *rule = ep_rule(from, input);

		if (!rule->allowed || rule->next != to)
			continue;
		if (count++ == 0)
			printf("    %s --> %s: ", ep_state_name(from), ep_state_name(to));
		else
			fputs(count % 2 ? ",<br>" : ", ", stdout);
		fputs(ep_input_name(input), stdout);
	}
	if (count)
		putchar('\n');
}

static void print_diagram(void)
{
	puts("```mermaid\nstateDiagram-v2");
	printf("    [*] --> %s\n", ep_state_name(DAT_EP_STATE_UNCONNECTED));
	for (DAT_EP_STATE from = 0; from < EP_STATES; from++)
		for (DAT_EP_STATE to = 0; to < EP_STATES; to++)
			if (from != to)
				print_arrow(from, to);
	puts("```\n");
}

static void print_rows(DAT_EP_STATE state)
{
	for (enum ep_input input = 0; input < EP_INPUTS; input++) {
		const struct ep_rule *rule = ep_rule(state, input);

		if (rule->allowed)
			printf("| %s | %s | %s | %s |\n", ep_state_name(state),
			       ep_input_name(input),
			       rule->next == state ? "the same" : ep_state_name(rule->next),
			       rule->event ? ep_event_name(rule->event) : "none");
	}
}

int main(void)
{
	fputs(introduction, stdout);
	print_diagram();
	fputs(table_heading, stdout);
	for (DAT_EP_STATE state = 0; state < EP_STATES; state++)
		print_rows(state);
	return fflush(stdout) != 0;
}
