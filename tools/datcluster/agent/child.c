#include "tools/datcluster/agent/child.h"

#include "tools/lib/timing.h"
#include "util/libc.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
	SLICE_MS = 100,
	/* A process that is stuck in a driver cannot be killed, and is left behind. */
	DEATH_MS = 2000,
};

static void close_others(void)
{
	DIR *folder = opendir("/proc/self/fd");

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd > CHILD_CHANNEL && fd != dirfd(folder))
			close(fd);
	}
	if (folder)
		closedir(folder);
}

static void detach(pid_t parent, int channel)
{
	int output = memory_file_open("output"), nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	if (getppid() != parent || fcntl(output, F_SETFL, O_APPEND) ||
	    dup2(nothing, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
	    dup2(output, STDERR_FILENO) < 0 || dup2(channel, CHILD_CHANNEL) < 0)
		_exit(EXIT_FAILURE);
	close_others();
}

pid_t child_fork(struct child *child)
{
	const pid_t parent = getpid();
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -1;
	signal(SIGCHLD, SIG_DFL);
	pid_t pid = fork();

	if (pid == 0) {
		detach(parent, ends[1]);
		return 0;
	}
	close(ends[1]);
	if (pid < 0)
		close(ends[0]);
	else
		*child = (struct child){ pid, ends[0] };
	return pid;
}

enum child_news child_await(const struct child *child, const struct coordinator *coordinator,
			    double seconds)
{
	struct pollfd channel = { .fd = child->channel, .events = POLLIN };

	for (double deadline = clock_now() + seconds; coordinator->keep_alive();) {
		if (poll(&channel, 1, SLICE_MS) > 0)
			return CHILD_SPOKE;
		if (clock_now() > deadline)
			return CHILD_SILENT;
	}
	return CHILD_UNWANTED;
}

int child_end(struct child *child)
{
	struct pollfd hang_up = { .fd = child->channel };
	int status = 0;

	if (!child->pid)
		return 0;
	kill(child->pid, SIGKILL);
	waitpid(child->pid, &status, poll(&hang_up, 1, DEATH_MS) > 0 ? 0 : WNOHANG);
	close(child->channel);
	*child = (struct child){ 0 };
	return status;
}
