/* What the coordinator orders and an agent replies. Both travel as JSON, so any two hosts agree. */
#ifndef TOOLS_DATCLUSTER_PROTOCOL_H
#define TOOLS_DATCLUSTER_PROTOCOL_H

#include "tools/datcluster/cluster.h"

#include <json.h>

enum {
	NAME_SIZE = 256,
	WORD_SIZE = 64,
	TEXT_SIZE = 1024,
};

/* A pair is tested by a LISTEN and then a TEST, at both of its ends. */
enum task {
	TASK_DESCRIBE,
	TASK_LISTEN,
	TASK_TEST,
	TASKS
};

/* Where an end listens. ucm has a GID for its address, and the three numbers too. */
struct place {
	char address[WORD_SIZE];
	uint32_t lid, qp_number, scope;
	uint32_t port;
};

struct order {
	uint32_t task;
	char adapter[NAME_SIZE]; /* empty for the default */
	uint32_t port;           /* the first to try */
	double timeout;          /* for a call that does not return */
	double patience;         /* for a peer that does not answer */
	bool waits;              /* sleeps for completions instead of polling */

	/* Of a test. */
	bool is_server;
	struct place peer;
	uint32_t ticket; /* tells this pair's calls from a stranger's */
	double checked_seconds;
};

enum step {
	STEP_OPEN,
	STEP_CALL,
	STEP_ANSWER,
	STEP_PROBE,
	STEP_CHECK,
	STEP_MEASURE,
	STEP_DISCONNECT,
	STEP_CLOSE,
	STEPS
};

/* Of the checked messages, which go one at a time and so overflow no queue. */
struct traffic {
	uint32_t packets; /* in each direction */
	uint32_t lost_out, lost_in;
	char counter[WORD_SIZE]; /* the port's that says so; empty for TCP's */
};

struct reply {
	uint32_t step;
	uint32_t kind; /* of the failure, if any */
	char message[TEXT_SIZE];

	char adapter[NAME_SIZE], address[WORD_SIZE], library[NAME_SIZE], version[WORD_SIZE];
	struct identity identity;
	char kernel[WORD_SIZE]; /* differs for each running kernel */
	uint32_t network;       /* and this for each of its network namespaces */
	uint32_t mtu;

	struct place place;

	char path[WORD_SIZE];
	struct traffic traffic;
	double latency_us, least_latency_us, to_server, to_client; /* the last two in MB/s */
	double connect_us, disconnect_us, close_us;
};

/* Empty, with every figure NAN. */
struct reply reply_blank(void);

json_object *order_encode(const struct order *order);
json_object *reply_encode(const struct reply *reply);

/* False if it is of another version of the protocol, or out of range. */
bool order_decode(json_object *message, struct order *order);
bool reply_decode(json_object *message, struct reply *reply);

#endif
