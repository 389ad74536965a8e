#include "util/seccomp.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	STACK_SIZE = 64 * 1024
};

/* Before Linux 5.16, a signal that dumps core kills all processes that share the memory. */
static bool dies_alone(void)
{
	struct utsname system;
	char *rest;

	if (uname(&system))
		return false;
	long major = strtol(system.release, &rest, 10);

	return major > 5 || (major == 5 && *rest && strtol(rest + 1, NULL, 10) >= 16);
}

/* A limit of 1 keeps a core even from a crash reporter, which ignores a limit of 0. */
static int run_child(void *call)
{
	if (setrlimit(RLIMIT_CORE, &(struct rlimit){ 1, 1 }))
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	(*(void (**)(void))call)();
	return 0;
}

/* The child shares our memory, runs no handlers, and ends with no SIGCHLD for the program. */
static bool child_survives(void (*call)(void))
{
	char *stack = malloc(STACK_SIZE);
	sigset_t all, saved;
	int status = -1;

	if (!stack)
		return false;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	pid_t child = clone(run_child, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK, (void *)&call);

	if (child > 0)
		syscall(SYS_wait4, child, &status, __WALL, NULL); /* no cancellation point */
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	free(stack);
	return status == 0;
}

/* A filter cannot be read, so a child tries the call. */
bool seccomp_spares(void (*call)(void))
{
	int mode = prctl(PR_GET_SECCOMP);

	return mode == 0 || (mode < 0 && errno == EINVAL) || (dies_alone() && child_survives(call));
}
