/*
 * The largest RoCE packet that reaches a host and comes back. OFA DAPL accepts any MTU, and no
 * host knows a switch's, so we ping before we use large frames. The answer serves every connection
 * with that host for a minute.
 */
#include <stdlib.h>
#include <sys/epoll.h>

#include "dapl/verbs/cm/rdmacm/rdmacm.h"
#include "util/ping.h"
#include "util/thread.h"

#define FIRST_ANSWER_TIME (10 * NS_PER_MS)
#define LAST_ANSWER_TIME (90 * NS_PER_MS)
#define LIFETIME (60 * NS_PER_S)

enum {
	/* A network that drops pings would cost a wait for every host, so then there is a pause. */
	MOST_SILENT_HOSTS = 3,
	/* More pings of the largest size, or a lossy link would often pass for a smaller MTU. */
	SPARE_PINGS = 3,
};

struct survey {
	struct cm_adapter *cm;
	struct list link;
	struct list waiters;
	struct loop_watch watch; /* idle once it is over */
	struct loop_timer timer;
	struct ping ping;
	struct in_addr peer;
	bool is_for_connect; /* a listener's silent callers must not cost our connects their MTU */
	uint8_t asked;
	uint8_t found; /* 0 if no answer has come */
};

static void stop_pinging(struct survey *survey)
{
	if (!survey->watch.ready)
		return;
	loop_watch_remove(survey->cm->adapter->loop, &survey->watch);
	ping_close(&survey->ping);
}

static void forget(struct loop_timer *timer)
{
	struct survey *survey = container_of(timer, struct survey, timer);

	stop_pinging(survey);
	loop_timer_stop(survey->cm->adapter->loop, timer);
	list_remove(&survey->link);
	free(survey);
}

void surveys_forget(struct cm_adapter *cm)
{
	list_for_each(node, &cm->surveys)
		forget(&container_of(node, struct survey, link)->timer);
}

static void finish(struct survey *survey)
{
	stop_pinging(survey);
	loop_timer_start(survey->cm->adapter->loop, &survey->timer, LIFETIME, forget);
	while (!list_is_empty(&survey->waiters)) {
		struct survey_waiter *waiter =
			container_of(survey->waiters.next, struct survey_waiter, link);

		list_remove(&waiter->link);
		waiter->resume(waiter);
	}
}

/* The pings go largest first, so the first answer settles it. */
static bool take_answer(struct survey *survey)
{
	struct ping_answer answer;

	if (!ping_receive(&survey->ping, &answer))
		return false;
	survey->found = mtu_within(answer.fragment ? answer.fragment : answer.size);
	survey->cm->silent_hosts = 0;
	finish(survey);
	return true;
}

static void answer_ready(struct loop_watch *watch, uint32_t events)
{
	(void)events;
	take_answer(container_of(watch, struct survey, watch));
}

static void give_up(struct loop_timer *timer)
{
	struct survey *survey = container_of(timer, struct survey, timer);

	if (take_answer(survey))
		return;
	if (survey->is_for_connect && ++survey->cm->silent_hosts >= MOST_SILENT_HOSTS)
		survey->cm->next_survey = clock_now() + LIFETIME;
	finish(survey);
}

/* Hosts ration their answers, so the smaller sizes go only once the largest has had none. */
static void try_every_size(struct loop_timer *timer)
{
	struct survey *survey = container_of(timer, struct survey, timer);

	if (take_answer(survey))
		return;
	for (int i = 0; i < SPARE_PINGS; i++)
		ping_send(&survey->ping, mtu_packet_size(survey->asked));
	for (uint8_t mtu = survey->asked; mtu >= ORDINARY_MTU; mtu--)
		ping_send(&survey->ping, mtu_packet_size(mtu));
	loop_timer_start(survey->cm->adapter->loop, timer, LAST_ANSWER_TIME, give_up);
}

static bool start_pinging(struct survey *survey)
{
	struct loop *loop = survey->cm->adapter->loop;

	if (ping_open(&survey->ping, survey->cm->address.sin_addr, survey->peer,
		      survey->cm->type_of_service))
		return false;
	if (loop_watch_add(loop, &survey->watch, survey->ping.socket, EPOLLIN, answer_ready)) {
		ping_close(&survey->ping);
		return false;
	}
	ping_send(&survey->ping, mtu_packet_size(survey->asked));
	loop_timer_start(loop, &survey->timer, FIRST_ANSWER_TIME, try_every_size);
	return true;
}

/* NULL if there can be none just now. */
static struct survey *find_or_start(struct cm_adapter *cm, struct in_addr peer, uint8_t asked)
{
	list_for_each(node, &cm->surveys) {
		struct survey *survey = container_of(node, struct survey, link);

		if (survey->peer.s_addr == peer.s_addr && survey->asked >= asked)
			return survey;
	}
	struct survey *survey = clock_now() >= cm->next_survey ? malloc(sizeof(*survey)) : NULL;

	if (!survey)
		return NULL;
	*survey = (struct survey){ .cm = cm, .peer = peer, .asked = asked };
	if (!start_pinging(survey)) {
		free(survey);
		return NULL;
	}
	list_init(&survey->waiters);
	list_append(&cm->surveys, &survey->link);
	return survey;
}

bool survey_lower(struct cm_adapter *cm, struct in_addr peer, struct survey_waiter *waiter,
		  uint8_t *mtu)
{
	if (*mtu <= ORDINARY_MTU)
		return true;
	struct survey *survey = find_or_start(cm, peer, *mtu);

	if (survey && survey->watch.ready) {
		survey->is_for_connect |= waiter->is_calling;
		list_append(&survey->waiters, &waiter->link);
		return false;
	}
	*mtu = survey ? MIN(*mtu, survey->found) : 0;
	return true;
}
