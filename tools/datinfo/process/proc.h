/* What /proc says of a process, which needs no answer from it. */
#ifndef TOOLS_DATINFO_PROCESS_PROC_H
#define TOOLS_DATINFO_PROCESS_PROC_H

#include <stdbool.h>
#include <sys/types.h>
#include <sys/un.h>

enum library {
	LIBRARY_HIDDEN, /* this user may not look */
	LIBRARY_NONE,
	LIBRARY_REGISTRY, /* but no provider */
	LIBRARY_OURS,
	LIBRARY_OTHER,
	LIBRARY_UNREADABLE, /* a provider whose file has gone */
};

struct process {
	pid_t pid;
	pid_t own_pid;  /* in its own namespace */
	uid_t users[3]; /* real, effective and saved */
	char command[64];
	char folder[64]; /* of one of its threads that has not ended */
	bool is_stopped;
	unsigned int threads;         /* the program's own */
	unsigned int control_threads; /* one for each of our adapters that is open */
	long first_control_thread;    /* or 0 */
};

/* False if there is none, or it has ended. A thread's id stands for its process. */
bool process_read(pid_t pid, struct process *process);
enum library process_library(const struct process *process);
/* Whether the first adapter that was open when the process was read still is. */
bool process_has_kept_adapter(const struct process *process);
bool process_is_out_of_descriptors(const struct process *process);

/* Gives `take` the abstract name of each socket on which the process seems to answer. */
void process_find_sockets(const struct process *process,
			  void (*take)(const char *name, void *context), void *context);
/* Forgets the names that the last call read. */
void process_forget_sockets(void);

/* A non-blocking Unix socket in the process's network namespace, or -1 with errno set. */
int process_open_socket(const struct process *process);
/* Whether it is the process that listens at the other end of this connected socket. */
bool process_is_peer(const struct process *process, int socket);

#endif
