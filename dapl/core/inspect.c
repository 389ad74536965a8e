/*
 * Nothing is read from an asker, and nothing waits for one. An answer is made a slice at a time, as
 * the asker takes it, and the thread rests between slices, so that the program has the lock too.
 */
#include "dapl/core/inspect.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/un.h>

#include "dapl/core/ia.h"
#include "dapl/core/snapshot.h"
#include "util/descriptor.h"
#include "util/inspection.h"
#include "util/libc.h"
#include "util/log.h"
#include "util/setting.h"
#include "util/thread.h"
#include "util/user.h"

#define SLICE_TIME (500 * NS_PER_US)
#define LONGEST_REST (20 * NS_PER_MS)
/* An asker that takes nothing for the first time gives way to another, and for the second goes. */
#define STALL_TIME (250 * NS_PER_MS)
#define PATIENCE (10 * NS_PER_S)

/* An edge, so that a process with no descriptor left does not spin. The next asker tries again. */
#define LISTENER_EVENTS (EPOLLIN | EPOLLET)
#define ASKER_EVENTS (EPOLLOUT | EPOLLONESHOT)

enum {
	MOST_ASKERS = 4, /* others wait in the backlog */
	BACKLOG = 32,
	SLICE_SIZE = 32 * 1024,
};

struct asker {
	struct list link;
	struct loop_watch watch;
	struct loop_timer timer;
	struct snapshot snapshot;
	bool is_stalled;
	size_t size, sent;
	char slice[SLICE_SIZE];
};

static struct ia *owner_of(struct inspector *inspector)
{
	return container_of(inspector, struct ia, inspector);
}

/* Makes the listener ready again if anyone is in its backlog. */
static void look_for_askers(struct ia *ia)
{
	loop_watch_change(ia->loop, &ia->inspector.listener, LISTENER_EVENTS);
}

static void dismiss(struct asker *asker)
{
	struct ia *ia = asker->snapshot.ia;

	loop_timer_stop(ia->loop, &asker->timer);
	loop_watch_remove(ia->loop, &asker->watch);
	descriptor_shut(asker->watch.fd);
	list_remove(&asker->link);
	free(asker);
	ia->inspector.asker_count--;
	look_for_askers(ia);
}

static void give_up(struct loop_timer *timer)
{
	dismiss(container_of(timer, struct asker, timer));
}

static void note_stall(struct loop_timer *timer)
{
	struct asker *asker = container_of(timer, struct asker, timer);

	asker->is_stalled = true;
	loop_timer_start(asker->snapshot.ia->loop, timer, PATIENCE, give_up);
	look_for_askers(asker->snapshot.ia);
}

static void await_room(struct loop_timer *timer)
{
	struct asker *asker = container_of(timer, struct asker, timer);
	struct loop *loop = asker->snapshot.ia->loop;

	loop_watch_change(loop, &asker->watch, ASKER_EVENTS);
	loop_timer_start(loop, timer, STALL_TIME, note_stall);
}

static void make_slice(struct asker *asker, uint64_t deadline)
{
	struct json_line line;

	asker->size = 0;
	asker->sent = 0;
	while (asker->size + JSON_LINE_SIZE <= SLICE_SIZE &&
	       snapshot_next(&asker->snapshot, &line)) {
		memcpy(asker->slice + asker->size, line.text, line.length);
		asker->size += line.length;
		if (clock_now() >= deadline)
			break;
	}
}

static ssize_t send_now(int fd, const char *bytes, size_t size)
{
	return send(fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* The rest after a slice leaves the lock free half of the time, however many are asking. */
static void answer(struct loop_watch *watch, uint32_t events)
{
	struct asker *asker = container_of(watch, struct asker, watch);
	struct ia *ia = asker->snapshot.ia;
	uint64_t began = clock_now();

	if ((events & (EPOLLHUP | EPOLLERR)) || core_is_closing(ia)) {
		dismiss(asker);
		return;
	}
	if (asker->sent == asker->size)
		make_slice(asker, began + SLICE_TIME);
	ssize_t sent = send_now(watch->fd, asker->slice + asker->sent, asker->size - asker->sent);

	asker->sent += MAX(sent, 0);
	asker->is_stalled = false;
	if ((sent < 0 && errno != EAGAIN) ||
	    (asker->sent == asker->size && asker->snapshot.has_ended)) {
		dismiss(asker);
		return;
	}
	uint64_t rest = (clock_now() - began) * (2 * ia->inspector.asker_count - 1);

	loop_timer_start(ia->loop, &asker->timer, MIN(rest, LONGEST_REST), await_room);
}

static struct asker *find_stalled(const struct inspector *inspector)
{
	list_for_each(node, &inspector->askers)
		if (container_of(node, struct asker, link)->is_stalled)
			return container_of(node, struct asker, link);
	return NULL;
}

static bool admit(struct inspector *inspector, int fd)
{
	struct ia *ia = owner_of(inspector);
	struct asker *asker = calloc(1, sizeof(*asker));

	if (!asker || loop_watch_add(ia->loop, &asker->watch, fd, ASKER_EVENTS, answer)) {
		free(asker);
		return false;
	}
	asker->snapshot.ia = ia;
	list_append(&inspector->askers, &asker->link);
	inspector->asker_count++;
	loop_timer_start(ia->loop, &asker->timer, STALL_TIME, note_stall);
	return true;
}

/* One a turn, so that a flood of them leaves room for the adapter's own work. */
static void take_asker(struct loop_watch *watch, uint32_t events)
{
	static const char refusal[] = "{\"record\":\"refused\"}\n";
	struct inspector *inspector = container_of(watch, struct inspector, listener);
	bool is_full = inspector->asker_count == MOST_ASKERS;
	struct asker *stalled = is_full ? find_stalled(inspector) : NULL;

	(void)events;
	if (is_full && !stalled)
		return;
	int fd = descriptor_accept(watch->fd, NULL);

	if (fd < 0)
		return;
	bool is_allowed = user_may_inspect(fd);

	if (!is_allowed)
		send_now(fd, refusal, sizeof(refusal) - 1);
	else if (stalled)
		dismiss(stalled);
	if (!is_allowed || !admit(inspector, fd))
		descriptor_shut(fd);
	look_for_askers(owner_of(inspector));
}

/* Anyone may take an abstract name, so ours is one that nobody could have taken first. */
static bool listen_on_new_name(int fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	uint64_t nonce;

	if (!random_fill(&nonce, sizeof(nonce)))
		return false;
	int length = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
			      INSPECTION_PREFIX "%d/%d/%016" PRIx64, (int)getpid(), fd, nonce);

	return !bind(fd, (const struct sockaddr *)&address,
		     offsetof(struct sockaddr_un, sun_path) + 1 + length) &&
	       !listen(fd, BACKLOG);
}

void inspect_open(struct inspector *inspector, const char *adapter)
{
	if (user_is_privileged_program() || !setting_number(SETTING_INSPECT))
		return;
	int fd = descriptor_open_local();

	list_init(&inspector->askers);
	if (fd >= 0 && listen_on_new_name(fd) &&
	    !loop_watch_add(owner_of(inspector)->loop, &inspector->listener, fd, LISTENER_EVENTS,
			    take_asker))
		return;
	log_line(LOG_UTIL, "%s will not answer datinfo --pid: %m", adapter);
	if (fd >= 0)
		descriptor_close(fd);
}

void inspect_close(struct inspector *inspector)
{
	if (!inspector->listener.ready)
		return;
	list_for_each(node, &inspector->askers)
		dismiss(container_of(node, struct asker, link));
	loop_watch_remove(owner_of(inspector)->loop, &inspector->listener);
	descriptor_shut(inspector->listener.fd);
}

void inspect_forget(struct inspector *inspector, const struct object *object)
{
	if (!inspector->asker_count)
		return;
	list_for_each(node, &inspector->askers)
		snapshot_forget(&container_of(node, struct asker, link)->snapshot, object);
}
