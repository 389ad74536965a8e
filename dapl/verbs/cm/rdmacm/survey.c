/*
 * The largest RoCE packet that reaches a host and comes back. OFA DAPL accepts any MTU, and no
 * listener can see a switch's, so a caller with large frames pings the host first. The answer
 * serves every connect to that host for a minute.
 */
#include <stdlib.h>
#include <sys/epoll.h>

#include "dapl/verbs/cm/rdmacm/rdmacm.h"
#include "util/ping.h"
#include "util/thread.h"

#define ANSWER_TIME (100 * NS_PER_MS)
#define LIFETIME (60 * NS_PER_S)

enum {
	ORDINARY_MTU = IBV_MTU_1024, /* it fits an ordinary Ethernet frame */
	/* Each size goes twice, so that one lost or rate-limited answer lowers nothing. */
	ROUNDS = 2,
};

struct survey {
	struct cm_adapter *cm;
	struct list link;
	struct list waiters;
	struct loop_watch watch; /* idle once it is over */
	struct loop_timer timer;
	struct ping ping;
	struct in_addr peer;
	uint8_t asked;
	uint8_t largest; /* that has been answered */
	uint8_t rounds;  /* whose last ping has been */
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
		struct cm_connection *connection = container_of(
			survey->waiters.next, struct cm_connection, request.survey_link);

		list_remove(&connection->request.survey_link);
		request_has_path(connection);
	}
}

/* True if it settles the matter. The pings go largest first. */
static bool take_answer(struct survey *survey, struct ping_answer answer)
{
	uint8_t mtu = mtu_within(answer.size);

	if (answer.fragment) {
		survey->largest = MIN(mtu, mtu_within(answer.fragment));
		return true;
	}
	survey->largest = MAX(survey->largest, mtu);
	survey->rounds += mtu == ORDINARY_MTU;
	return mtu >= survey->asked || survey->rounds == ROUNDS;
}

static bool read_answers(struct survey *survey)
{
	struct ping_answer answer;

	for (int i = 0; i < ROUNDS * IBV_MTU_4096 && ping_receive(&survey->ping, &answer); i++)
		if (take_answer(survey, answer))
			return true;
	return false;
}

static void answers_ready(struct loop_watch *watch, uint32_t events)
{
	struct survey *survey = container_of(watch, struct survey, watch);

	(void)events;
	if (read_answers(survey))
		finish(survey);
}

/* A network that drops pings would cost this wait for every host, so there is a pause. */
static void time_out(struct loop_timer *timer)
{
	struct survey *survey = container_of(timer, struct survey, timer);

	if (!read_answers(survey)) {
		survey->largest = survey->asked;
		survey->cm->next_survey = clock_now() + LIFETIME;
	}
	finish(survey);
}

static bool start_pinging(struct survey *survey)
{
	struct loop *loop = survey->cm->adapter->loop;

	if (ping_open(&survey->ping, survey->cm->address.sin_addr, survey->peer))
		return false;
	if (loop_watch_add(loop, &survey->watch, survey->ping.socket, EPOLLIN, answers_ready)) {
		ping_close(&survey->ping);
		return false;
	}
	for (int round = 0; round < ROUNDS; round++)
		for (uint8_t mtu = survey->asked; mtu >= ORDINARY_MTU; mtu--)
			ping_send(&survey->ping, mtu_packet_size(mtu));
	loop_timer_start(loop, &survey->timer, ANSWER_TIME, time_out);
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

bool survey_lower(struct cm_connection *connection, uint8_t *mtu)
{
	struct request *request = &connection->request;
	struct survey *survey =
		*mtu > ORDINARY_MTU ? find_or_start(connection->cm, request->peer.sin_addr, *mtu)
				    : NULL;

	if (survey && survey->watch.ready) {
		list_append(&survey->waiters, &request->survey_link);
		return false;
	}
	if (survey)
		*mtu = MIN(*mtu, survey->largest);
	return true;
}
