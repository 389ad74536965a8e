#include "tools/datcluster/agent/end.h"

#include "tools/datcluster/agent/child.h"
#include "tools/measure/await.h"
#include "tools/measure/measure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static const double LOSSY_SECONDS = 2.5; /* for the figures of a link whose loss is known */

struct test_end test_end;

void end_tell(enum worker_news news)
{
	send(CHILD_CHANNEL, &(char){ (char)news }, 1, MSG_NOSIGNAL);
}

void end_step(enum step step)
{
	test_end.reply->step = step;
	end_tell(WORKER_ALIVE);
}

static bool (*is_peer_gone)(struct link *link);

static bool has_lost_packets(void)
{
	const struct losses now = losses_read(&test_end.adapter);
	const struct traffic lost = losses_between(&test_end.losses, &now, 0, 0);

	return lost.lost_in || lost.lost_out;
}

/* Heavy loss would drag a test out for minutes, and its figures would add nothing. */
static bool is_crawling(void)
{
	const struct reply *reply = test_end.reply;
	const double overtime =
		clock_now() - test_end.connected_at - test_end.order.checked_seconds;

	if (reply->step == STEP_CHECK)
		return overtime > test_end.order.patience && has_lost_packets();
	return overtime > LOSSY_SECONDS && (reply->traffic.lost_in || reply->traffic.lost_out);
}

static bool show_life(struct link *link)
{
	end_tell(WORKER_ALIVE);
	if (is_crawling())
		end_with(KIND_LOSS, "so many packets are lost that data hardly moves");
	return is_peer_gone(link);
}

void end_show_life_in_waits(void)
{
	is_peer_gone = waiting.is_gone;
	waiting.is_gone = show_life;
}

bool end_library_said(const char *text)
{
	static char output[65536];
	ssize_t length = pread(STDERR_FILENO, output, sizeof(output), 0);

	return length > 0 && memmem(output, (size_t)length, text, strlen(text));
}

void end_with(enum kind kind, const char *format, ...)
{
	struct reply *reply = test_end.reply;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reply->message, sizeof(reply->message), format, arguments);
	va_end(arguments);
	reply->kind = kind;
	/* On ucm, only this tells the peer. */
	if (test_end.adapter.ia)
		dat_ia_close(test_end.adapter.ia, DAT_CLOSE_ABRUPT_FLAG);
	end_tell(WORKER_DONE);
	_exit(STATUS_FAILED);
}

void end_require(bool succeeded)
{
	if (!succeeded)
		give_up("%s", test_end.trouble);
}

/* The size of a message is not what stops it if a whole packet has passed, or a smaller one was
 * lost. */
static bool is_black_hole(void)
{
	const struct traffic earlier =
		losses_between(&test_end.first_losses, &test_end.losses, 0, 0);

	return test_end.reply->step == STEP_PROBE && test_end.arrived &&
	       test_end.arrived < test_end.losses.packet_size && !earlier.lost_in &&
	       !earlier.lost_out;
}

static noreturn void end_stalled(const char *cause)
{
	if (is_black_hole())
		end_with(KIND_MTU, "%u bytes arrive and %u never do", test_end.arrived,
			 test_end.probe);
	if (!test_end.arrived)
		end_with(KIND_BLOCKED, "it connects, but no data arrives: %s", cause);
	if (has_lost_packets())
		end_with(KIND_LOSS, "packets were lost until the data stopped: %s", cause);
	end_with(KIND_BLOCKED, "the connection failed after it had carried data: %s", cause);
}

/* Where a measure fails. What that means depends on the step. */
void give_up(const char *format, ...)
{
	char cause[TEXT_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	/* The measures add little to what a call of tools/lib has reported. */
	if (test_end.trouble[0])
		snprintf(cause, sizeof(cause), "%s", test_end.trouble);
	if (end_library_said("a bad CRC"))
		end_with(KIND_CORRUPT, "data arrived with a bad CRC");
	if (strstr(cause, " is corrupt"))
		end_with(KIND_CORRUPT, "%s", cause);
	if (test_end.reply->step < STEP_PROBE || test_end.reply->step == STEP_CLOSE)
		end_with(KIND_NO_ADAPTER, "%s", cause);
	end_stalled(cause);
}
