/* Asks many adapters at once, so that a silent one delays no other. */
#ifndef TOOLS_DATINFO_PROCESS_ASK_H
#define TOOLS_DATINFO_PROCESS_ASK_H

#include "tools/datinfo/process/answer.h"
#include "tools/datinfo/process/proc.h"

/* Of an adapter or a whole process. If its adapters differ, a process has the last in this list. */
enum outcome {
	OUTCOME_GONE, /* the adapter has closed, or the socket was another process's */
	OUTCOME_ANSWERED,
	OUTCOME_PENDING,
	OUTCOME_SILENT,
	OUTCOME_STOPPED,
	OUTCOME_CUT_SHORT,
	OUTCOME_GARBLED,
	OUTCOME_TOO_NEW,
	OUTCOME_TOO_LONG,
	OUTCOME_NO_SOCKET,
	OUTCOME_OTHER_NETWORK,
	OUTCOME_REFUSED,
	/* Only of a process. */
	OUTCOME_HIDDEN,
	OUTCOME_NO_DAT,
	OUTCOME_NO_ADAPTER,
	OUTCOME_OTHER_LIBRARY,
	OUTCOME_UNKNOWN_LIBRARY,
	OUTCOME_TURNED_OFF,
	OUTCOMES
};

struct question {
	struct process process;
	struct sockaddr_un address;
	socklen_t address_size;
	enum outcome outcome;
	struct answer answer;

	int socket;
	bool is_connected;
	double deadline;
};

struct questions {
	struct question *all;
	size_t count;
};

/* Adds one for each adapter that the process has open. */
void questions_add(struct questions *questions, const struct process *process);
/* Asks those that are new, or were answered the last time. `patience` is in seconds. */
void questions_ask(struct questions *questions, enum answer_extent extent, double patience);
void questions_free(struct questions *questions);

#endif
