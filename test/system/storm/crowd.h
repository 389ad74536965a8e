/*
 * Many connections on one adapter, with a ledger that fails unless each has one ending, each post
 * one completion in its turn, and each byte the right value.
 *
 * Traffic goes in rounds. The client writes, reads the same bytes back, adds to a counter where
 * there are atomics, and sends; the server answers with a send. Both follow the connection's
 * plan, which the client sends as private data.
 */
#ifndef TEST_SYSTEM_STORM_CROWD_H
#define TEST_SYSTEM_STORM_CROWD_H

#include "tools/lib/objects.h"

#define FATE_WORDS "graceful|abrupt|server|both|midway|free|withdraw|reject"

enum fate {
	FATE_GRACEFUL, /* the client disconnects after the last round */
	FATE_ABRUPT,
	FATE_SERVER,   /* the server disconnects gracefully as it answers the last round */
	FATE_BOTH,     /* both disconnect in the middle of the last round */
	FATE_MIDWAY,   /* the client disconnects as soon as it has posted the last round */
	FATE_FREE,     /* or frees the endpoint then */
	FATE_WITHDRAW, /* the client disconnects as soon as it has asked to connect */
	FATE_REJECT,
	FATES
};

struct plan {
	uint64_t serial; /* seeds the data */
	uint32_t rounds;
	uint32_t fate;
};

struct ledger {
	uint32_t posted, completed;
};

struct member {
	DAT_EP_HANDLE ep; /* first, as the key of the crowd's tree */
	struct crowd *crowd;
	struct member *next_idle;
	struct plan plan;
	DAT_RMR_TRIPLET remote;
	struct ledger receives, requests;
	uint32_t round; /* how many are finished */
	bool is_used;   /* the endpoint has had a connection, or an attempt at one */
	bool is_freed;
	bool is_live; /* its ending is still to come */
	bool is_established;
	bool is_quiet;   /* it posts no more */
	bool has_failed; /* a transfer */
	bool is_in_round;
	bool has_message;
};

struct tally {
	uint64_t begun, established, rounds, bytes;
	uint64_t disconnected, broken, rejected, refused, timed_out, unreachable, abandoned;
};

struct crowd {
	/* Set before crowd_open. */
	uint64_t size;
	uint64_t message_size; /* the greatest */
	uint64_t evd_length;
	uint64_t backlog; /* only for a server */
	DAT_CONN_QUAL port;
	/* These are optional. If `admit` turns a request down, it must also answer it. */
	bool (*on_ending)(struct member *member, DAT_EVENT_NUMBER ending);
	bool (*on_established)(struct member *member);
	bool (*admit)(DAT_CR_HANDLE request, const struct plan *plan);

	DAT_SOCK_ADDR6 server; /* or an IPv4 address */
	DAT_TIMEOUT connect_timeout;
	bool is_running; /* a client begins a round or an ending only while this is set */

	struct tally tally;
	uint64_t live, connecting, in_round;
	double last_event;

	struct adapter adapter;
	struct objects objects;
	struct buffer buffer;
	struct evds evds;
	DAT_EVD_HANDLE callers;
	DAT_CNO_HANDLE cno;
	struct member *members, *idle;
	void *by_handle;
	bool has_atomics;
};

/* ---- crowd.c ---- */

/* A server with port 0 finds one. */
bool crowd_open(struct crowd *crowd, const char *adapter);
/* Fails if an event is left over. */
bool crowd_close(struct crowd *crowd);
/* Closes the adapter with everything live. */
bool crowd_abandon(struct crowd *crowd);
/* Connects an idle member. There must be one. */
bool crowd_connect(struct crowd *crowd, struct plan plan);
/* Handles some events, or waits briefly for one. Fails once none has come for --timeout. */
bool crowd_turn(struct crowd *crowd);
/* Sets is_running, and begins the rounds that were waiting for it. */
bool crowd_run(struct crowd *crowd);
void crowd_report(const struct crowd *crowd, const char *role);

/* ---- rounds.c, for crowd.c ---- */

size_t rounds_area_size(const struct crowd *crowd);
/* Readies the member's memory and posts its first receive. */
bool rounds_begin(struct member *member);
/* Where a client may write, read and add. */
DAT_RMR_TRIPLET rounds_target(const struct member *member);
/* Does whatever the plan now calls for. */
bool rounds_advance(struct member *member);
bool rounds_complete(struct crowd *crowd, const DAT_EVENT *event);
bool rounds_leave(struct member *member, DAT_CLOSE_FLAGS how);

#endif
