#include "tools/datinfo/process/finding.h"

#include <stdio.h>
#include <string.h>

enum {
	SHOWN_OF_A_KIND = 5
};

static const struct {
	const char *name, *title, *advice;
} kinds[FINDING_KINDS] = {
	[FINDING_STOPPED] = { "stopped", "the process is stopped",
			      "Continue it with kill -CONT, or in the debugger that holds it." },
	[FINDING_NO_ANSWER] = { "no_answer", "an adapter does not answer",
				"Look at its dapl-control thread with a debugger, or try a longer --timeout." },
	[FINDING_ADAPTER_FAILED] = { "adapter_failed", "an adapter has failed",
				     "The program must close it and open it again." },
	[FINDING_REQUEST_NOT_ACCEPTED] = { "request_not_accepted", "a request that nobody accepted",
					   "The program must take the request from its EVD, and accept or reject it." },
	[FINDING_CONNECT_NOT_ACCEPTED] = { "connect_not_accepted", "a connect that nobody accepted",
					   "Run datinfo --pid on the peer's host." },
	[FINDING_CONNECT_STUCK] = { "connect_stuck", "a connect with no answer",
				    "Check the address, the route and any firewall, and that the peer is running." },
	[FINDING_ACCEPT_STUCK] = { "accept_stuck", "an accept with no answer",
				   "Run datinfo --pid on the peer's host." },
	[FINDING_SEND_WITHOUT_RECEIVE] = { "send_without_receive", "a send with no receive",
					   "The peer must post a receive. Run datinfo --pid on its host to see why it has not." },
	[FINDING_NO_RECEIVE_POSTED] = { "no_receive_posted", "no receive is posted",
					"The program must post a receive for each send of the peer's." },
	[FINDING_REQUEST_STALLED] = { "request_stalled", "a request does not move",
				      "Check that the peer is running, and the network for loss or too small an MTU." },
	[FINDING_UNREAD_EVENTS] = { "unread_events", "events that nobody reads",
				    "The program must read that EVD too. After dat_cno_wait it must empty the EVD." },
	[FINDING_THRESHOLD] = { "threshold_not_met", "a threshold that cannot be met",
				"The program must post more, or wait for fewer events." },
	[FINDING_NOTHING_POSTED] = { "nothing_posted", "a wait with nothing posted",
				     "Check that it waits on the right EVD, and not for a completion that was suppressed or already taken." },
};

void findings_begin(void)
{
	put_array(document, "findings");
	put_array(document, "hints");
}

void finding_add(enum finding_kind kind, bool is_likely, struct subject subject, const char *format,
		 ...)
{
	json_object *finding = put_object(
		json_object_object_get(document, is_likely ? "findings" : "hints"), NULL);
	char cause[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	put_text(finding, "kind", kinds[kind].name);
	if (subject.adapter)
		put_number(finding, "adapter", subject.adapter);
	else
		put(finding, "adapter", NULL);
	put_text(finding, "object", subject.type);
	put(finding, "number", json_object_get(json_object_object_get(subject.row, "number")));
	put_text(finding, "cause", cause);
	put_text(finding, "advice", kinds[kind].advice);
}

static void print_cause(json_object *finding)
{
	if (has(finding, "adapter") && count_in(document, "adapters") > 1)
		print("  Adapter %s: %s", text_in(finding, "adapter"), text_in(finding, "cause"));
	else
		print("  %s", text_in(finding, "cause"));
}

static void print_kind(const char *list, const char *label, enum finding_kind kind, bool is_verbose)
{
	size_t count = 0;

	for_each_row(finding, document, list) {
		if (strcmp(text_in(finding, "kind"), kinds[kind].name) != 0)
			continue;
		if (!count++) {
			print("%s", "");
			print("%s: %s", label, kinds[kind].title);
		}
		if (is_verbose || count <= SHOWN_OF_A_KIND)
			print_cause(finding);
	}
	if (!is_verbose && count > SHOWN_OF_A_KIND)
		print("  There are %zu more like these; -v shows them.", count - SHOWN_OF_A_KIND);
	if (count)
		print("  %s", kinds[kind].advice);
}

void findings_print(bool is_verbose)
{
	for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
		print_kind("findings", "Likely cause", kind, is_verbose);
	if (!count_in(document, "findings")) {
		print("%s", "");
		print("No likely cause of a hang was found in this process.");
	}
	for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
		print_kind("hints", "May be harmless", kind, is_verbose);
}
