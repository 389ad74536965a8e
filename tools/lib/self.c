#include "tools/lib/self.h"

#include "tools/lib/options.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"
#include "tools/lib/timing.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t server = -1; /* 0 in the server itself */

bool self_fork(bool *is_server, int *channel)
{
	int ends[2];

	results_identify("role", "self");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return fail("cannot make a socket pair: %s", strerror(errno));
	fflush(NULL);
	server = fork();
	if (server < 0)
		return fail("cannot start the server: %s", strerror(errno));
	*is_server = server == 0;
	if (*is_server)
		prctl(PR_SET_PDEATHSIG, SIGTERM);
	*channel = ends[*is_server];
	close(ends[!*is_server]);
	return true;
}

void self_hush(void)
{
	if (server != 0 || report_verbose)
		return;

	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

	dup2(null, STDOUT_FILENO);
	close(null);
}

/* Returns the server's wait status, ending it if it outstays the timeout. */
static int reap_server(void)
{
	double deadline = clock_now() + common_options.timeout;
	int status = 0;

	while (waitpid(server, &status, WNOHANG) == 0) {
		if (clock_now() > deadline)
			kill(server, SIGKILL);
		poll(NULL, 0, 2);
	}
	return status;
}

bool self_join(void)
{
	if (server == 0) {
		fflush(stdout);
		_exit(report_failure() ? STATUS_FAILED : STATUS_PASSED);
	}
	if (server > 0) {
		int status = reap_server();

		report_step("waiting for the server to exit");
		if (WIFSIGNALED(status))
			remark("the server process ended with: %s", strsignal(WTERMSIG(status)));
		if (status != 0)
			fail("the server process failed");
		server = -1;
	}
	return !report_failure();
}
