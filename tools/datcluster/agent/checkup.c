#include "tools/datcluster/agent/checkup.h"

#include "tools/datcluster/agent/child.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <stdnoreturn.h>
#include <unistd.h>

static noreturn void run_datinfo(const char *adapter, double timeout)
{
	char self[PATH_MAX], path[PATH_MAX], limit[32];

	if (realpath("/proc/self/exe", self) && dup2(CHILD_CHANNEL, STDOUT_FILENO) >= 0) {
		snprintf(path, sizeof(path), "%s/datinfo", dirname(self));
		snprintf(limit, sizeof(limit), "--timeout=%.3f", timeout);
		execl(path, "datinfo", "--json", limit, "--check", "--", adapter, (char *)NULL);
	}
	_exit(EXIT_FAILURE);
}

static json_object *read_answer(const struct child *child, const struct coordinator *coordinator,
				double timeout)
{
	json_tokener *parser = json_tokener_new();
	json_object *answer = NULL;
	char text[4096];

	while (parser && child_await(child, coordinator, timeout) == CHILD_SPOKE) {
		ssize_t length = read(child->channel, text, sizeof(text));

		if (length <= 0)
			break;
		answer = json_tokener_parse_ex(parser, text, (int)length);
		if (json_tokener_get_error(parser) != json_tokener_continue)
			break;
	}
	if (parser)
		json_tokener_free(parser);
	return answer;
}

static const char *text_at(json_object *answer, const char *pointer)
{
	json_object *found;

	return json_pointer_get(answer, pointer, &found) == 0 ? json_object_get_string(found)
							      : NULL;
}

void checkup_explain(const struct coordinator *coordinator, const struct order *order,
		     struct reply *reply)
{
	struct child child;

	if (!reply->adapter[0])
		return;
	pid_t pid = child_fork(&child);

	if (pid == 0)
		run_datinfo(reply->adapter, order->patience);
	if (pid < 0)
		return;
	json_object *answer = read_answer(&child, coordinator, order->timeout);
	const char *cause = text_at(answer, "/adapters/0/fault/cause");
	const char *advice = text_at(answer, "/adapters/0/fault/advice");

	child_end(&child);
	if (cause && advice)
		snprintf(reply->message, sizeof(reply->message), "%s: %s. %s", reply->adapter,
			 cause, advice);
	json_object_put(answer);
}
