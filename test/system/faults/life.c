#include "test/system/faults/life.h"

#include "test/system/faults/inject.h"
#include "tools/dattest/fixture.h"

#define SURVIVES(call)                        \
	do {                                  \
		if (fails_truly(call, #call)) \
			OK(call);             \
	} while (0)

enum {
	/* Together the queues outgrow their first CQ. */
	QUEUE_DEPTH = 48,
	MESSAGE = 100,
};

static DAT_CONN_QUAL qualifier;
static DAT_CNO_HANDLE cno;
static DAT_EVD_HANDLE news, transfers, watched;
static DAT_PSP_HANDLE psp;
static DAT_SRQ_HANDLE srq;
static DAT_RMR_HANDLE rmrs[2];
static DAT_EP_HANDLE active, passive;
static struct buffer buffer;

static const char *fault(void)
{
	return injected() ? injected() : "no fault";
}

static bool fails_truly(DAT_RETURN result, const char *call)
{
	if (result && (!injected() || DAT_GET_TYPE(result) != DAT_INSUFFICIENT_RESOURCES))
		ck_abort_msg("after %s, %s gave %#x", fault(), call, result);
	return result != DAT_SUCCESS;
}

void life_prepare(void)
{
	buffer.bytes = map_memory(PAGE);
	buffer.size = PAGE;
	qualifier = free_qualifier();
}

void life_open(void)
{
	adapter.async_evd = DAT_HANDLE_NULL;
	SURVIVES(open_ia(&adapter.async_evd, &adapter.ia));
	OK(dat_ia_query(adapter.ia, NULL, DAT_IA_FIELD_ALL, &adapter.limits, 0, NULL));
	memcpy(&adapter.address, adapter.limits.ia_address_ptr, sizeof(adapter.address));
}

static void create_memory(void)
{
	DAT_REGION_DESCRIPTION region = { .for_va = buffer.bytes };
	DAT_VADDR address;
	DAT_VLEN length;

	SURVIVES(dat_pz_create(adapter.ia, &adapter.pz));
	SURVIVES(dat_lmr_create(adapter.ia, DAT_MEM_TYPE_VIRTUAL, region, buffer.size, adapter.pz,
				DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &buffer.lmr,
				&buffer.lmr_context, &buffer.rmr_context, &length, &address));
	if (!adapter.limits.max_rmrs)
		return;
	SURVIVES(dat_rmr_create(adapter.pz, &rmrs[0]));
	SURVIVES(dat_rmr_create_for_ep(adapter.pz, &rmrs[1]));
}

/* The passive end has an SRQ and a CNO; the active one has no EVD for its receives. */
void life_create(void)
{
	DAT_SRQ_ATTR shared = { .max_recv_dtos = 4, .max_recv_iov = 1 };
	DAT_EP_ATTR attr = usual_attr();

	attr.max_recv_dtos = QUEUE_DEPTH;
	attr.max_request_dtos = 2 * QUEUE_DEPTH;
	create_memory();
	SURVIVES(dat_cno_create(adapter.ia, DAT_OS_WAIT_PROXY_AGENT_NULL, &cno));
	SURVIVES(dat_evd_create(adapter.ia, 8, NULL, DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG,
				&news));
	SURVIVES(dat_evd_create(adapter.ia, 8, NULL, DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG,
				&transfers));
	SURVIVES(dat_evd_create(adapter.ia, 8, cno, DAT_EVD_DTO_FLAG, &watched));
	SURVIVES(dat_evd_resize(transfers, 100));
	SURVIVES(dat_srq_create(adapter.ia, adapter.pz, &shared, &srq));
	SURVIVES(dat_ep_create(adapter.ia, adapter.pz, NULL, transfers, news, &attr, &active));
	SURVIVES(dat_ep_create_with_srq(adapter.ia, adapter.pz, watched, transfers, news, srq,
					&attr, &passive));
	SURVIVES(dat_srq_resize(srq, 200));
	SURVIVES(dat_psp_create(adapter.ia, qualifier, news, DAT_PSP_CONSUMER_FLAG, &psp));
}

/* One attempt to connect. The number travels with it, as an earlier one's request may be late. */
struct attempt {
	uint8_t number;
	bool rejects;
	int pending; /* ends that have begun, and not ended */
	int established;
	DAT_EVENT_NUMBER answer; /* the active end's last event */
};

static void answer_request(struct attempt *attempt, DAT_CR_HANDLE cr)
{
	const uint8_t *number = query_cr(cr).private_data;

	if (attempt->rejects || *number != attempt->number) {
		SURVIVES(dat_cr_reject(cr, 0, NULL));
		return;
	}
	SURVIVES(dat_cr_accept(cr, passive, 0, NULL));
	attempt->pending++;
}

/* The peer always answers, and it rejects only if the attempt says so. */
static bool can_be_true(const struct attempt *attempt, DAT_EVENT_NUMBER ending)
{
	if (ending == DAT_CONNECTION_EVENT_PEER_REJECTED)
		return attempt->rejects;
	return injected() && ending != DAT_CONNECTION_EVENT_UNREACHABLE &&
	       ending != DAT_CONNECTION_EVENT_TIMED_OUT;
}

static DAT_EVENT next_news(void)
{
	DAT_EVENT event;
	DAT_COUNT more;

	if (dat_evd_wait(news, patience(), 1, &event, &more))
		ck_abort_msg("after %s, an end of the connection heard nothing", fault());
	return event;
}

static void follow(struct attempt *attempt)
{
	DAT_EVENT event = next_news();

	if (event.event_number == DAT_CONNECTION_REQUEST_EVENT) {
		answer_request(attempt, event.event_data.cr_arrival_event_data.cr_handle);
		return;
	}
	if (event.event_data.connect_event_data.ep_handle == active)
		attempt->answer = event.event_number;
	if (event.event_number == DAT_CONNECTION_EVENT_ESTABLISHED)
		attempt->established++;
	else if (can_be_true(attempt, event.event_number))
		attempt->pending--;
	else
		ck_abort_msg("after %s, an end got %s", fault(), event_name(event.event_number));
}

static bool can_read(DAT_EP_HANDLE ep)
{
	DAT_LMR_TRIPLET to = buffer_segment(&buffer, 0, MESSAGE);
	DAT_RMR_TRIPLET from = remote_part(&buffer, MESSAGE, MESSAGE);

	OK(dat_ep_post_rdma_read(ep, 1, &to, cookie_of(4), &from, DAT_COMPLETION_DEFAULT_FLAG));
	return next_completion(transfers, 4).status == DAT_DTO_SUCCESS;
}

static void pass_one_message(void)
{
	DAT_LMR_TRIPLET from = buffer_segment(&buffer, 0, MESSAGE),
			to = buffer_segment(&buffer, MESSAGE, MESSAGE);

	memset(buffer.bytes, 0, buffer.size);
	fill_pattern(buffer.bytes, MESSAGE, 1);
	OK(dat_srq_post_recv(srq, 1, &to, cookie_of(1)));
	OK(dat_ep_post_send(active, 1, &from, cookie_of(2), DAT_COMPLETION_DEFAULT_FLAG));
	expect_done(transfers, 2, MESSAGE);
	expect_done(watched, 1, MESSAGE);
	expect_pattern(buffer.bytes + MESSAGE, MESSAGE, 1);
}

/* A fault can also break a connection just after both ends have announced it. */
static bool proves_sound(void)
{
	inject_pause(true);
	bool is_sound = can_read(active) && can_read(passive);

	if (is_sound)
		pass_one_message();
	inject_pause(false);
	return is_sound;
}

static DAT_RETURN call(struct attempt *attempt)
{
	static uint8_t calls;

	attempt->number = ++calls;
	return dat_ep_connect(active, own_address(), qualifier, patience(), 1, &attempt->number,
			      DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG);
}

static bool try_connecting(bool rejects)
{
	struct attempt attempt = { .rejects = rejects, .pending = 1 };
	DAT_LMR_TRIPLET segment = all_of(&buffer);

	SURVIVES(dat_ep_reset(active));
	SURVIVES(dat_ep_reset(passive));
	SURVIVES(dat_ep_post_recv(active, 1, &segment, cookie_of(0), DAT_COMPLETION_DEFAULT_FLAG));
	SURVIVES(call(&attempt));
	while (attempt.pending && (attempt.established < 2 || attempt.pending < 2))
		follow(&attempt);
	if (attempt.pending && proves_sound())
		return true;
	while (attempt.pending)
		follow(&attempt);
	return attempt.answer == DAT_CONNECTION_EVENT_PEER_REJECTED;
}

static void connect_or_reject(bool rejects)
{
	for (int attempts = 1; !try_connecting(rejects); attempts++)
		ck_assert_msg(attempts < 2, "after %s, a second connect failed too", fault());
}

static void bind_window(DAT_RMR_HANDLE rmr)
{
	DAT_LMR_TRIPLET range = all_of(&buffer);
	DAT_RMR_CONTEXT key;

	SURVIVES(dat_rmr_bind(rmr, buffer.lmr, &range, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA,
			      passive, cookie_of(3), DAT_COMPLETION_DEFAULT_FLAG, &key));
	inject_pause(true);
	DAT_EVENT event = expect_event(transfers, DAT_RMR_BIND_COMPLETION_EVENT);
	DAT_DTO_COMPLETION_STATUS status = event.event_data.rmr_completion_event_data.status;

	ck_assert(status == DAT_DTO_SUCCESS || (status == DAT_DTO_ERR_FLUSHED && injected()));
	inject_pause(false);
}

void life_connect(void)
{
	connect_or_reject(false);
	for (int i = 0; adapter.limits.max_rmrs && i < COUNT_OF(rmrs); i++)
		bind_window(rmrs[i]);
}

static void disconnect(void)
{
	SURVIVES(dat_ep_disconnect(active, DAT_CLOSE_GRACEFUL_FLAG));
	for (int i = 0; i < 2; i++) {
		DAT_EVENT_NUMBER ending = next_news().event_number;

		if (ending != DAT_CONNECTION_EVENT_DISCONNECTED &&
		    (ending != DAT_CONNECTION_EVENT_BROKEN || !injected()))
			ck_abort_msg("after %s, a disconnect gave %s", fault(), event_name(ending));
	}
}

void life_end(void)
{
	disconnect();
	for (int i = 0; adapter.limits.max_rmrs && i < COUNT_OF(rmrs); i++)
		OK(dat_rmr_free(rmrs[i]));
	connect_or_reject(true);
	OK(dat_psp_free(psp));
	OK(dat_ep_free(active));
	OK(dat_ep_free(passive));
	OK(dat_srq_free(srq));
	OK(dat_lmr_free(buffer.lmr));
	OK(dat_evd_free(watched));
	OK(dat_evd_free(transfers));
	OK(dat_evd_free(news));
	OK(dat_cno_free(cno));
	OK(dat_pz_free(adapter.pz));
	close_adapter(DAT_CLOSE_GRACEFUL_FLAG);
}
