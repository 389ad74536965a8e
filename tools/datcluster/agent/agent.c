#include "config.h"

#include "tools/datcluster/agent/agent.h"

#include "tools/datcluster/agent/checkup.h"
#include "tools/datcluster/agent/child.h"
#include "tools/datcluster/agent/worker.h"
#include "tools/lib/report.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct coordinator *coordinator;
static struct child worker;
static struct reply *reply; /* shared with the worker */

/* For a fault that needs no peer to show. The worker's own account comes first. */
PRINTF_LIKE(1) static void blame_adapter(const char *format, ...)
{
	va_list arguments;

	if (reply->kind != KIND_NONE)
		return;
	reply->kind = KIND_NO_ADAPTER;
	va_start(arguments, format);
	vsnprintf(reply->message, sizeof(reply->message), format, arguments);
	va_end(arguments);
}

static void note_death(int status)
{
	if (WIFSIGNALED(status))
		blame_adapter("the process that used the adapter died: %s",
			      strsignal(WTERMSIG(status)));
	else
		blame_adapter("the process that used the adapter exited with %d",
			      WEXITSTATUS(status));
}

/* Until it listens or is done. Each of its steps ends by itself, unless a call never returns. */
static void watch_worker(const struct order *order)
{
	const double seconds = order->timeout + order->patience + order->checked_seconds;
	char news = WORKER_ALIVE;

	while (news == WORKER_ALIVE) {
		if (child_await(&worker, coordinator, seconds) != CHILD_SPOKE) {
			child_end(&worker);
			blame_adapter("a call to the library did not return for %.0f s", seconds);
			return;
		}
		if (read(worker.channel, &news, 1) != 1) {
			note_death(child_end(&worker));
			return;
		}
	}
	if (news == WORKER_DONE)
		child_end(&worker);
}

static void start_worker(const struct order *order)
{
	child_end(&worker); /* left over if its peer could not listen */
	*reply = reply_blank();
	pid_t pid = child_fork(&worker);

	if (pid == 0)
		worker_run(order, reply);
	if (pid < 0)
		blame_adapter("cannot start a process: %s", strerror(errno));
	else
		watch_worker(order);
}

static void describe(const struct order *order)
{
	start_worker(order);
	snprintf(reply->version, sizeof(reply->version), "%s", PACKAGE_VERSION);
	if (reply->kind == KIND_NO_ADAPTER)
		checkup_explain(coordinator, order, reply);
}

static void carry_out(const struct order *order)
{
	if (order->task == TASK_DESCRIBE) {
		describe(order);
	} else if (order->task == TASK_LISTEN) {
		start_worker(order);
	} else if (worker.pid) {
		send(worker.channel, order, sizeof(*order), MSG_NOSIGNAL);
		watch_worker(order);
	}
}

void agent_serve(const struct coordinator *given)
{
	coordinator = given;
	reply = mmap(NULL, sizeof(*reply), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	if (reply == MAP_FAILED) {
		fail("out of memory");
		return;
	}
	for (json_object *message; (message = coordinator->take_order());) {
		struct order order;
		bool is_understood = order_decode(message, &order);

		json_object_put(message);
		if (!is_understood) {
			fail("this is datcluster %s, which cannot work with the coordinator's",
			     PACKAGE_VERSION);
			break;
		}
		carry_out(&order);
		coordinator->reply(reply_encode(reply));
	}
	child_end(&worker);
}
