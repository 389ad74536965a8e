/* How far a connect has come, in the words that the providers and the tools share. */
#ifndef UTIL_STAGE_H
#define UTIL_STAGE_H

/* Each names the step that has not been completed. */
enum connect_stage {
	STAGE_ROUTE,
	STAGE_ROUTER,
	STAGE_ADDRESS,
	STAGE_PATH,
	STAGE_BARRED,
	STAGE_HANDSHAKE,
	STAGE_DELIVERY,
	STAGE_HOST,
	STAGE_ANSWER, /* any of the last three or the next: it is not known which */
	STAGE_ACCEPT,
	STAGE_MAILBOX, /* like STAGE_ANSWER, where no kernel answers for a process that has gone */
	CONNECT_STAGES
};

struct stage_words {
	const char *name;
	const char *reason;
};

static inline struct stage_words stage_words(enum connect_stage stage)
{
	static const struct stage_words words[CONNECT_STAGES] = {
		[STAGE_ROUTE] = { "no route", "none leads from here to that address" },
		[STAGE_ROUTER] = { "no route", "the router does not answer ARP" },
		[STAGE_ADDRESS] = { "address not resolved", "nothing answers ARP for it" },
		[STAGE_PATH] = { "no route", "the fabric gave no path to the peer" },
		[STAGE_BARRED] = { "no route", "a firewall or a router turned the connect back" },
		[STAGE_HANDSHAKE] = { "no TCP handshake", "a firewall drops it, the host has gone, "
							  "or the listener's backlog is full" },
		[STAGE_DELIVERY] = { "request not taken",
				     "the peer's host answers, but drops or refuses the request" },
		[STAGE_HOST] = { "no answer from the host",
				 "a firewall drops the request, or the host has gone" },
		[STAGE_ANSWER] = { "no answer",
				   "a firewall is in the way, or the peer's program is stopped or busy" },
		[STAGE_ACCEPT] = { "no accept", "the peer's host has the request, "
						"but its program is stopped or busy" },
		[STAGE_MAILBOX] = { "no answer",
				    "the peer's program has gone, is stopped or is busy, "
				    "or the network drops the request" },
	};

	return words[stage];
}

#endif
