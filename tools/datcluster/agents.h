/*
 * How the coordinator reaches its agents, one on each host. They move in step: the coordinator
 * gives some of them an order, and each of those gives one reply. Both are JSON objects.
 * launch.c starts agents and talks over their standard streams; pmix.c finds them in a job.
 */
#ifndef TOOLS_DATCLUSTER_AGENTS_H
#define TOOLS_DATCLUSTER_AGENTS_H

#include <json.h>
#include <stdbool.h>
#include <stddef.h>

enum {
	MAX_MESSAGE = 16384 /* bytes of an order or a reply */
};

struct agent {
	const char *name;
	json_object *order; /* NULL for none */
	json_object *reply; /* to the last order; NULL if there was none, or it went unanswered */
	char *lost;         /* why it is out of reach for good, in words; NULL while it is not */
};

struct agents {
	struct agent *each;
	size_t count;
	/*
	 * Frees every old reply, sends and frees every order, and waits for the replies. An agent
	 * that ends, or is silent for --timeout, is lost, and gets no more orders. False on Ctrl-C.
	 */
	bool (*exchange)(struct agents *agents);
	/* Leaves no agent running. The names and the reasons stay. */
	void (*dismiss)(struct agents *agents);
};

/* An agent's side of the same. */
struct coordinator {
	/* Waits for the next order, which the caller frees. NULL once there will be none. */
	json_object *(*take_order)(void);
	/* Sends and frees it. */
	void (*reply)(json_object *reply);
	/* A busy agent calls this ten times a second, to show that it lives. False if it must stop.
	 */
	bool (*keep_alive)(void);
};

/* ---- launch.c ---- */

/* Runs LAUNCHER HOST COMMAND --agent for each host. A host that fails to start is lost. */
bool launch_agents(struct agents *agents, char *const *hosts, size_t count, const char *launcher,
		   const char *command);
/* For datcluster --agent. From here on, nothing else can write to the real stdout. */
const struct coordinator *launched_coordinator(void);

/* ---- pmix.c ---- */

/* Whether srun or mpirun started this process, with PMIx. */
bool pmix_is_offered(void);
/*
 * Every rank calls it, before it has any thread. Each rank gets an agent, which runs `serve`.
 * It returns only in rank 0, which coordinates.
 */
bool pmix_join(struct agents *agents, void (*serve)(const struct coordinator *coordinator));

#endif
