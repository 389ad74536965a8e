#include "util/seccomp.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	STACK_SIZE = 64 * 1024
};

static const long numbers[SECCOMP_CALLS] = {
	[SECCOMP_MEMFD_CREATE] = SYS_memfd_create,
	[SECCOMP_PROCESS_VM_READV] = SYS_process_vm_readv,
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
static int run_child(void *number)
{
	if (setrlimit(RLIMIT_CORE, &(struct rlimit){ 1, 1 }))
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	syscall(*(const long *)number, 0L, 0L, 0L, 0L, 0L, 0L); /* which does nothing */
	return 0;
}

/* The child shares our memory, runs no handlers, and ends with no SIGCHLD for the program. */
static bool child_survives(long number)
{
	char *stack = malloc(STACK_SIZE);
	sigset_t all, saved;
	int status = -1;

	if (!stack)
		return false;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	pid_t child = clone(run_child, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK, &number);

	if (child > 0)
		syscall(SYS_wait4, child, &status, __WALL, NULL); /* no cancellation point */
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	free(stack);
	return status == 0;
}

/* 0 if it cannot be learnt. These calls are not cancellation points. */
static long count_filters(void)
{
	static const char label[] = "\nSeccomp_filters:";
	char status[4096];
	long fd = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return 0;
	long size = syscall(SYS_read, fd, status, sizeof(status) - 1);

	syscall(SYS_close, fd);
	status[size > 0 ? size : 0] = '\0';
	const char *line = strstr(status, label);

	return line ? strtol(line + strlen(label), NULL, 10) : 0;
}

/* A filter cannot be read, so a child tries the call, again whenever this thread has gained one. */
bool seccomp_spares(enum seccomp_call call)
{
	static _Thread_local long spared_under[SECCOMP_CALLS];
	static _Thread_local bool is_fatal[SECCOMP_CALLS]; /* no filter is ever removed */
	int mode = prctl(PR_GET_SECCOMP);

	if (mode == 0 || (mode < 0 && errno == EINVAL))
		return true;
	long filters = is_fatal[call] ? 0 : count_filters();

	if (!is_fatal[call] && (!filters || filters != spared_under[call]))
		is_fatal[call] = !dies_alone() || !child_survives(numbers[call]);
	spared_under[call] = filters;
	errno = EPERM;
	return !is_fatal[call];
}
