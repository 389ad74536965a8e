#include "tools/datcluster/launch/children.h"

#include "tools/lib/report.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct timespec GRACE = { .tv_sec = 1 };

static _Atomic pid_t *leaders; /* shared with the guard; 0 for one that is not running */
static size_t total, running;
static pid_t guard;
static int lifeline = -1;

void children_kill(size_t index)
{
	pid_t leader = leaders[index];

	/* A child that has only just been forked has no group yet. */
	if (leader > 0 && kill(-leader, SIGKILL) != 0)
		kill(leader, SIGKILL);
}

static void kill_all(void)
{
	for (size_t i = 0; i < total; i++)
		children_kill(i);
}

/* The pipe ends when the parent does, even by SIGKILL. */
static _Noreturn void stand_guard(int pipe_end)
{
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	/* Under another name, killall spares it. */
	prctl(PR_SET_NAME, "dat-guard");
	while (read(pipe_end, &byte, 1) > 0)
		continue;
	kill_all();
	_exit(0);
}

static bool start_guard(void)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return fail("cannot make a pipe: %m");
	guard = fork();
	if (guard == 0) {
		close(ends[1]);
		stand_guard(ends[0]);
	}
	close(ends[0]);
	lifeline = ends[1];
	return guard > 0 || fail("cannot start a process: %m");
}

bool children_begin(size_t count)
{
	void *memory = mmap(NULL, count * sizeof(*leaders), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return fail("out of memory");
	leaders = memory;
	total = count;
	/* If it was inherited as ignored, no child would leave a status. */
	signal(SIGCHLD, SIG_DFL);
	return start_guard();
}

pid_t children_fork(size_t index)
{
	pid_t child = fork();

	/* Both record it, since either may be killed first. */
	if (child == 0) {
		leaders[index] = getpid();
		setsid();
		close(lifeline);
	} else if (child > 0) {
		leaders[index] = child;
		running++;
	}
	return child;
}

bool children_reap(size_t *index, int *status)
{
	for (;;) {
		siginfo_t ended = { 0 };

		/* Until it is reaped, its number cannot pass to another group. */
		if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || !ended.si_pid)
			return false;
		for (*index = 0; *index < total && leaders[*index] != ended.si_pid;)
			++*index;
		if (*index < total) {
			children_kill(*index);
			leaders[*index] = 0;
			running--;
		}
		waitpid(ended.si_pid, status, 0);
		if (*index < total)
			return true;
	}
}

/* Waits for as long as they keep ending. */
static void await_endings(void)
{
	sigset_t ending, before;
	size_t index;
	int status;

	sigemptyset(&ending);
	sigaddset(&ending, SIGCHLD);
	sigprocmask(SIG_BLOCK, &ending, &before);
	while (running && (children_reap(&index, &status) ||
			   TEMP_FAILURE_RETRY(sigtimedwait(&ending, NULL, &GRACE)) > 0))
		continue;
	sigprocmask(SIG_SETMASK, &before, NULL);
}

void children_end(void)
{
	if (!leaders)
		return;
	await_endings();
	kill_all();
	await_endings();
	close(lifeline);
	if (guard > 0 && waitpid(guard, NULL, WNOHANG) == 0) {
		kill(guard, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(guard, NULL, 0));
	}
	munmap((void *)leaders, total * sizeof(*leaders));
	leaders = NULL;
	lifeline = -1;
	guard = 0;
	running = 0;
}
