/* Null, stale, negative and huge arguments to every call. */
#define TOPIC "argument"
#include "fixture.h"

#define BAD_HANDLE(call) FAILS(call, DAT_INVALID_HANDLE)
#define BAD_VALUE(call) FAILS(call, DAT_INVALID_PARAMETER)

#define NO_SUCH_FLAG 0x40000

/* Good values for the arguments that are not being tried, and room for outputs. */
static struct buffer buffer;
static DAT_LMR_TRIPLET local;
static DAT_RMR_TRIPLET remote;
static DAT_HANDLE made;
static DAT_EVENT event;
static DAT_COUNT count;

static void prepare(void)
{
	buffer = make_buffer(PAGE);
	local = buffer_segment(&buffer, 0, 8);
	remote = remote_part(&buffer, 8, 8);
}

static DAT_RETURN create_lmr(DAT_IA_HANDLE ia, DAT_MEM_TYPE type, void *address, DAT_VLEN length,
			     DAT_PZ_HANDLE pz, DAT_LMR_HANDLE *lmr)
{
	DAT_REGION_DESCRIPTION region = { .for_va = address };

	return dat_lmr_create(ia, type, region, length, pz, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA,
			      lmr, NULL, NULL, NULL, NULL);
}

static DAT_RETURN bind_rmr(DAT_RMR_HANDLE rmr, DAT_LMR_HANDLE lmr, DAT_LMR_TRIPLET *range,
			   DAT_EP_HANDLE ep)
{
	DAT_RMR_CONTEXT context;

	return dat_rmr_bind(rmr, lmr, range, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, ep,
			    cookie_of(0), 0, &context);
}

/* Bad handles. Where a null handle has a meaning, only the other two flaws are tried. */

static void use_as_ia(DAT_HANDLE bad)
{
	DAT_EVD_HANDLE requests = make_evd(DAT_EVD_CR_FLAG);
	DAT_SRQ_ATTR srq_attr = { 1, 1, 0 };
	DAT_CONN_QUAL qual = free_qualifier();
	DAT_EP_ATTR attr = usual_attr();
	struct end end = make_end();

	BAD_HANDLE(dat_pz_create(bad, &made));
	BAD_HANDLE(dat_evd_create(bad, 1, NULL, DAT_EVD_CR_FLAG, &made));
	BAD_HANDLE(dat_cno_create(bad, DAT_OS_WAIT_PROXY_AGENT_NULL, &made));
	BAD_HANDLE(dat_ep_create(bad, adapter.pz, end.recv, end.request, end.connect, NULL, &made));
	BAD_HANDLE(dat_ep_create_with_srq(bad, adapter.pz, end.recv, end.request, end.connect,
					  make_srq(1), &attr, &made));
	BAD_HANDLE(dat_psp_create(bad, qual, requests, DAT_PSP_CONSUMER_FLAG, &made));
	BAD_HANDLE(dat_psp_create_any(bad, &qual, requests, DAT_PSP_CONSUMER_FLAG, &made));
	BAD_HANDLE(dat_rsp_create(bad, qual, end.ep, requests, &made));
	BAD_HANDLE(dat_srq_create(bad, adapter.pz, &srq_attr, &made));
	BAD_HANDLE(create_lmr(bad, DAT_MEM_TYPE_VIRTUAL, buffer.bytes, PAGE, adapter.pz, &made));
	BAD_HANDLE(dat_lmr_sync_rdma_read(bad, &local, 1));
	BAD_HANDLE(dat_lmr_sync_rdma_write(bad, &local, 1));
}

static void use_as_pz(DAT_HANDLE bad)
{
	DAT_SRQ_ATTR srq_attr = { 1, 1, 0 };
	DAT_EP_PARAM param = { .pz_handle = bad };
	struct end end = make_end();

	BAD_HANDLE(create_lmr(adapter.ia, DAT_MEM_TYPE_VIRTUAL, buffer.bytes, PAGE, bad, &made));
	BAD_HANDLE(dat_rmr_create(bad, &made));
	BAD_HANDLE(dat_srq_create(adapter.ia, bad, &srq_attr, &made));
	if (!bad)
		return;
	BAD_HANDLE(dat_ep_create(adapter.ia, bad, end.recv, end.request, end.connect, NULL, &made));
	REFUSED(dat_ep_modify(end.ep, DAT_EP_FIELD_PZ_HANDLE, &param));
}

static void use_as_evd(DAT_HANDLE bad)
{
	DAT_EP_PARAM param = { .recv_evd_handle = bad };
	DAT_CONN_QUAL qual = free_qualifier();
	struct end end = make_end();

	BAD_HANDLE(dat_evd_wait(bad, 0, 1, &event, &count));
	BAD_HANDLE(dat_evd_dequeue(bad, &event));
	BAD_HANDLE(post_software(bad, NULL));
	BAD_HANDLE(dat_evd_resize(bad, 8));
	BAD_HANDLE(dat_evd_enable(bad));
	BAD_HANDLE(dat_evd_disable(bad));
	BAD_HANDLE(dat_evd_set_unwaitable(bad));
	BAD_HANDLE(dat_evd_clear_unwaitable(bad));
	BAD_HANDLE(dat_evd_modify_cno(bad, NULL));
	BAD_HANDLE(dat_psp_create(adapter.ia, qual, bad, DAT_PSP_CONSUMER_FLAG, &made));
	BAD_HANDLE(dat_psp_create_any(adapter.ia, &qual, bad, DAT_PSP_CONSUMER_FLAG, &made));
	BAD_HANDLE(dat_rsp_create(adapter.ia, qual, end.ep, bad, &made));
	if (!bad)
		return;
	BAD_HANDLE(
		dat_ep_create(adapter.ia, adapter.pz, bad, end.request, end.connect, NULL, &made));
	BAD_HANDLE(dat_ep_create(adapter.ia, adapter.pz, end.recv, bad, end.connect, NULL, &made));
	BAD_HANDLE(dat_ep_create(adapter.ia, adapter.pz, end.recv, end.request, bad, NULL, &made));
	REFUSED(dat_ep_modify(end.ep, DAT_EP_FIELD_RECV_EVD_HANDLE, &param));
}

static void use_as_cno(DAT_HANDLE bad)
{
	BAD_HANDLE(dat_cno_wait(bad, 0, &made));
	BAD_HANDLE(dat_cno_modify_agent(bad, DAT_OS_WAIT_PROXY_AGENT_NULL));
	if (!bad)
		return;
	BAD_HANDLE(dat_evd_create(adapter.ia, 1, bad, DAT_EVD_CR_FLAG, &made));
	BAD_HANDLE(dat_evd_modify_cno(adapter.async_evd, bad));
}

static void use_as_ep(DAT_HANDLE bad)
{
	struct pair pair = connected_pair();
	struct end end = { .ep = bad }, idle = make_end();
	DAT_EP_PARAM param = query_ep(&idle);

	BAD_HANDLE(connect_with(&end, pair.listener.qual, patience(), 0, NULL));
	BAD_HANDLE(
		dat_ep_dup_connect(bad, pair.active.ep, patience(), 0, NULL, DAT_QOS_BEST_EFFORT));
	BAD_HANDLE(dat_ep_dup_connect(idle.ep, bad, patience(), 0, NULL, DAT_QOS_BEST_EFFORT));
	BAD_HANDLE(dat_ep_disconnect(bad, DAT_CLOSE_ABRUPT_FLAG));
	BAD_HANDLE(dat_ep_reset(bad));
	BAD_HANDLE(dat_ep_modify(bad, DAT_EP_FIELD_PZ_HANDLE, &param));
	BAD_HANDLE(dat_ep_get_status(bad, NULL, NULL, NULL));
	BAD_HANDLE(dat_ep_recv_query(bad, &count, &count));
	BAD_HANDLE(dat_ep_set_watermark(bad, 1, 1));
	BAD_HANDLE(post_send(&end, local, 0));
	BAD_HANDLE(post_recv(&end, local, 0));
	BAD_HANDLE(post_write(&end, local, remote, 0));
	BAD_HANDLE(post_read(&end, local, remote, 0));
	BAD_HANDLE(dat_cr_accept(request_from(&idle, &pair.listener), bad, 0, NULL));
	if (bad)
		BAD_HANDLE(dat_rsp_create(adapter.ia, free_qualifier(), bad, pair.listener.evd,
					  &made));
}

static void use_as_cr(DAT_HANDLE bad)
{
	BAD_HANDLE(dat_cr_accept(bad, make_end().ep, 0, NULL));
	BAD_HANDLE(dat_cr_handoff(bad, make_listener().qual));
}

static void use_as_srq(DAT_HANDLE bad)
{
	DAT_EP_ATTR attr = usual_attr();
	struct end end = make_evds();

	BAD_HANDLE(dat_srq_post_recv(bad, 1, &local, cookie_of(0)));
	BAD_HANDLE(dat_srq_resize(bad, 8));
	BAD_HANDLE(dat_srq_set_lw(bad, 1));
	BAD_HANDLE(dat_ep_create_with_srq(adapter.ia, adapter.pz, end.recv, end.request,
					  end.connect, bad, &attr, &made));
}

static void use_as_lmr(DAT_HANDLE bad)
{
	REFUSED(create_lmr(adapter.ia, DAT_MEM_TYPE_LMR, bad, PAGE, adapter.pz, &made));
}

static void use_as_rmr(DAT_HANDLE bad)
{
	BAD_HANDLE(bind_rmr(bad, buffer.lmr, &local, connected_pair().active.ep));
}

static void (*const users[])(DAT_HANDLE bad) = {
	[DAT_HANDLE_TYPE_CR] = use_as_cr,   [DAT_HANDLE_TYPE_EP] = use_as_ep,
	[DAT_HANDLE_TYPE_EVD] = use_as_evd, [DAT_HANDLE_TYPE_IA] = use_as_ia,
	[DAT_HANDLE_TYPE_LMR] = use_as_lmr, [DAT_HANDLE_TYPE_PZ] = use_as_pz,
	[DAT_HANDLE_TYPE_RMR] = use_as_rmr, [DAT_HANDLE_TYPE_CNO] = use_as_cno,
	[DAT_HANDLE_TYPE_SRQ] = use_as_srq, [DAT_HANDLE_TYPE_CSP] = NULL,
};

enum flaw {
	IS_NULL,
	IS_STALE,
	IS_OTHER_KIND,
	FLAWS
};

static DAT_HANDLE flawed_handle(DAT_HANDLE_TYPE type, enum flaw flaw)
{
	if (flaw == IS_NULL)
		return DAT_HANDLE_NULL;
	if (flaw == IS_OTHER_KIND)
		return type == DAT_HANDLE_TYPE_PZ ? buffer.lmr : adapter.pz;

	DAT_HANDLE handle = make_object(type);

	OK(free_object(type, handle));
	return handle;
}

static const char *name_cell(int cell)
{
	static const char *const flaws[FLAWS] = { "null", "stale", "other_kind" };

	return cell_name(kinds[cell / FLAWS].name, flaws[cell % FLAWS]);
}

DEFINE_CASE(handle, true, KINDS *FLAWS, name_cell)
{
	const struct kind *kind = &kinds[row / FLAWS];
	DAT_HANDLE_TYPE type;
	DAT_CONTEXT context;

	prepare();

	DAT_HANDLE bad = flawed_handle(kind->type, row % FLAWS);

	BAD_HANDLE(query_object(kind->type, bad, kind->all_fields, buffer.bytes));
	BAD_HANDLE(free_object(kind->type, bad));
	if (row % FLAWS != IS_OTHER_KIND) {
		BAD_HANDLE(dat_get_handle_type(bad, &type));
		BAD_HANDLE(dat_get_consumer_context(bad, &context));
		BAD_HANDLE(dat_set_consumer_context(bad, cookie_of(1)));
	}
	if (users[kind->type])
		users[kind->type](bad);
}

CASE(handles_of_the_later_calls)
{
	DAT_COMM comm = tcp_comm();
	DAT_FD fd;

	prepare();
	for (enum flaw flaw = 0; flaw < FLAWS; flaw++) {
		DAT_HANDLE ia = flawed_handle(DAT_HANDLE_TYPE_IA, flaw);
		DAT_HANDLE ep = flawed_handle(DAT_HANDLE_TYPE_EP, flaw);

		BAD_HANDLE(LATE(dat_cno_fd_create)(ia, &fd, &made));
		BAD_HANDLE(LATE(dat_csp_create)(ia, &comm, own_address(), make_evd(DAT_EVD_CR_FLAG),
						&made));
		BAD_HANDLE(LATE(dat_cno_trigger)(flawed_handle(DAT_HANDLE_TYPE_CNO, flaw), &made));
		BAD_HANDLE(LATE(dat_rmr_create_for_ep)(flawed_handle(DAT_HANDLE_TYPE_PZ, flaw),
						       &made));
		BAD_HANDLE(LATE(dat_ep_common_connect)(ep, own_address(), patience(), 0, NULL));
		BAD_HANDLE(
			LATE(dat_ep_post_rdma_read_to_rmr)(ep, &remote, cookie_of(0), &remote, 0));
		BAD_HANDLE(LATE(dat_ep_post_send_with_invalidate)(ep, 1, &local, cookie_of(0), 0,
								  DAT_FALSE, 0));
	}
}

/* Values */

CASE(ia_values)
{
	char *name = (char *)settings.adapter;
	DAT_EVD_HANDLE async = DAT_HANDLE_NULL;

	BAD_VALUE(dat_ia_open(name, 0, &async, &made));
	BAD_VALUE(dat_ia_open(name, -1, &async, &made));
	REFUSED(dat_ia_open(name, INT_MAX, &async, &made));
	BAD_VALUE(dat_ia_open(name, 8, NULL, &made));
	BAD_VALUE(dat_ia_open(name, 8, &async, NULL));
	BAD_VALUE(dat_ia_query(adapter.ia, NULL, 0, NULL, DAT_PROVIDER_FIELD_ALL, NULL));
	BAD_VALUE(dat_ia_query(adapter.ia, NULL, 0, NULL, 1ULL << 50, &adapter.provider));
	BAD_VALUE(dat_ia_close(adapter.ia, NO_SUCH_FLAG));
	BAD_VALUE(dat_pz_create(adapter.ia, NULL));
	BAD_VALUE(dat_get_consumer_context(adapter.pz, NULL));
	BAD_VALUE(dat_get_handle_type(adapter.pz, NULL));
}

CASE(evd_values)
{
	DAT_EVD_HANDLE evd = make_evd(DAT_EVD_SOFTWARE_FLAG);

	OK(post_software(evd, &event));
	BAD_VALUE(dat_evd_create(adapter.ia, 0, NULL, DAT_EVD_CR_FLAG, &made));
	BAD_VALUE(dat_evd_create(adapter.ia, -1, NULL, DAT_EVD_CR_FLAG, &made));
	BAD_VALUE(dat_evd_create(adapter.ia, 1, NULL, NO_SUCH_FLAG, &made));
	BAD_VALUE(dat_evd_create(adapter.ia, 1, NULL, DAT_EVD_CR_FLAG, NULL));
	REFUSED(dat_evd_create(adapter.ia, INT_MAX, NULL, DAT_EVD_CR_FLAG, &made));
	BAD_VALUE(dat_evd_wait(evd, 0, 0, &event, &count));
	BAD_VALUE(dat_evd_wait(evd, 0, -1, &event, &count));
	BAD_VALUE(dat_evd_wait(evd, 0, query_evd(evd).evd_qlen + 1, &event, &count));
	BAD_VALUE(dat_evd_wait(evd, 0, 1, NULL, &count));
	BAD_VALUE(dat_evd_wait(evd, 0, 1, &event, NULL));
	BAD_VALUE(dat_evd_dequeue(evd, NULL));
	BAD_VALUE(dat_evd_post_se(evd, NULL));
	BAD_VALUE(dat_evd_resize(evd, 0));
	BAD_VALUE(dat_evd_resize(evd, -1));
	BAD_VALUE(dat_evd_resize(evd, INT_MAX));
	expect_software(evd, &event);
}

CASE(cno_values)
{
	BAD_VALUE(dat_cno_create(adapter.ia, DAT_OS_WAIT_PROXY_AGENT_NULL, NULL));
	BAD_VALUE(dat_cno_wait(make_cno(), 0, NULL));
}

CASE(ep_values)
{
	struct end end = make_end();
	DAT_EP_PARAM param = query_ep(&end);
	DAT_EP_ATTR attr = usual_attr();

	BAD_VALUE(dat_ep_create(adapter.ia, adapter.pz, end.recv, end.request, end.connect, NULL,
				NULL));
	BAD_VALUE(dat_ep_modify(end.ep, DAT_EP_FIELD_PZ_HANDLE, NULL));
	BAD_VALUE(dat_ep_modify(end.ep, 1ULL << 50, &param));
	param.ep_attr.max_recv_dtos = -1;
	BAD_VALUE(dat_ep_modify(end.ep, DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, &param));
	param.ep_attr.max_recv_dtos = INT_MAX;
	BAD_VALUE(dat_ep_modify(end.ep, DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, &param));
	ck_assert_int_lt(query_ep(&end).ep_attr.max_recv_dtos, INT_MAX);
	attr.service_type = NO_SUCH_FLAG;
	REFUSED(create_ep(&end, &attr));
}

CASE(connection_values)
{
	struct pair pair = connected_pair();
	struct end idle = make_end();
	DAT_CONN_QUAL qual = pair.listener.qual;

	prepare();
	BAD_VALUE(connect_with(&idle, qual, patience(), -1, buffer.bytes));
	BAD_VALUE(connect_with(&idle, qual, patience(), INT_MAX, buffer.bytes));
	BAD_VALUE(connect_with(&idle, qual, patience(), 4, NULL));
	BAD_VALUE(dat_ep_connect(idle.ep, NULL, qual, patience(), 0, NULL, DAT_QOS_BEST_EFFORT, 0));
	REFUSED(dat_ep_connect(idle.ep, own_address(), qual, patience(), 0, NULL,
			       DAT_QOS_BEST_EFFORT, NO_SUCH_FLAG));
	BAD_VALUE(dat_ep_dup_connect(idle.ep, pair.active.ep, 0, 0, NULL, DAT_QOS_BEST_EFFORT));
	BAD_VALUE(dat_ep_dup_connect(idle.ep, pair.active.ep, patience(), -1, buffer.bytes,
				     DAT_QOS_BEST_EFFORT));
	BAD_VALUE(dat_ep_dup_connect(idle.ep, pair.active.ep, patience(), INT_MAX, buffer.bytes,
				     DAT_QOS_BEST_EFFORT));
	BAD_VALUE(dat_ep_disconnect(pair.active.ep, NO_SUCH_FLAG));

	DAT_CR_HANDLE cr = request_from(&idle, &pair.listener);

	BAD_VALUE(dat_cr_reject(cr, -1, buffer.bytes));
	BAD_VALUE(dat_cr_reject(cr, INT_MAX, buffer.bytes));
	BAD_VALUE(dat_cr_reject(cr, 4, NULL));
	OK(dat_cr_reject(cr, 0, NULL));
	exchange(&pair);
}

CASE(listener_values)
{
	DAT_EVD_HANDLE evd = make_evd(DAT_EVD_CR_FLAG);
	DAT_CONN_QUAL qual = free_qualifier();

	BAD_VALUE(dat_psp_create(adapter.ia, qual, evd, NO_SUCH_FLAG, &made));
	BAD_VALUE(dat_psp_create(adapter.ia, qual, evd, DAT_PSP_CONSUMER_FLAG, NULL));
	BAD_VALUE(dat_psp_create_any(adapter.ia, &qual, evd, NO_SUCH_FLAG, &made));
	BAD_VALUE(dat_psp_create_any(adapter.ia, NULL, evd, DAT_PSP_CONSUMER_FLAG, &made));
	BAD_VALUE(dat_psp_create_any(adapter.ia, &qual, evd, DAT_PSP_CONSUMER_FLAG, NULL));
	BAD_VALUE(dat_rsp_create(adapter.ia, qual, make_end().ep, evd, NULL));
	OK(dat_evd_free(evd));
}

CASE(post_values)
{
	static const DAT_COUNT counts[] = { -1, INT_MIN, INT_MAX };
	struct pair pair = connected_pair();
	DAT_EP_HANDLE ep = pair.active.ep;

	prepare();
	for (int i = 0; i < COUNT_OF(counts); i++) {
		REFUSED(dat_ep_post_recv(ep, counts[i], &local, cookie_of(0), 0));
		REFUSED(dat_ep_post_send(ep, counts[i], &local, cookie_of(0), 0));
		REFUSED(dat_ep_post_rdma_write(ep, counts[i], &local, cookie_of(0), &remote, 0));
		REFUSED(dat_ep_post_rdma_read(ep, counts[i], &local, cookie_of(0), &remote, 0));
	}
	BAD_VALUE(dat_ep_post_recv(ep, 1, NULL, cookie_of(0), 0));
	BAD_VALUE(dat_ep_post_send(ep, 1, NULL, cookie_of(0), 0));
	BAD_VALUE(dat_ep_post_rdma_write(ep, 1, NULL, cookie_of(0), &remote, 0));
	BAD_VALUE(dat_ep_post_rdma_write(ep, 1, &local, cookie_of(0), NULL, 0));
	BAD_VALUE(dat_ep_post_rdma_read(ep, 1, NULL, cookie_of(0), &remote, 0));
	BAD_VALUE(dat_ep_post_rdma_read(ep, 1, &local, cookie_of(0), NULL, 0));
	exchange(&pair);
}

/* The lengths add up to 2^32, which a 32-bit sum would take for an empty message. */
CASE(post_of_a_huge_total)
{
	struct pair pair = connected_pair();

	prepare();

	DAT_LMR_TRIPLET halves[] = { buffer_segment(&buffer, 0, 1UL << 31),
				     buffer_segment(&buffer, 0, 1UL << 31) };
	DAT_RETURN posted =
		dat_ep_post_rdma_write(pair.active.ep, 2, halves, cookie_of(1), &remote, 0);

	if (posted == DAT_SUCCESS)
		ck_assert(next_completion(pair.active.request, 1).status != DAT_DTO_SUCCESS);
	else
		REFUSED(posted);
}

CASE(lmr_values)
{
	DAT_MEM_TYPE plain = DAT_MEM_TYPE_VIRTUAL;

	prepare();
	BAD_VALUE(create_lmr(adapter.ia, plain, buffer.bytes, PAGE, adapter.pz, NULL));
	REFUSED(create_lmr(adapter.ia, NO_SUCH_FLAG, buffer.bytes, PAGE, adapter.pz, &made));
	REFUSED(create_lmr(adapter.ia, plain, NULL, PAGE, adapter.pz, &made));
	REFUSED(create_lmr(adapter.ia, plain, buffer.bytes, UINT64_MAX, adapter.pz, &made));
	BAD_VALUE(dat_lmr_sync_rdma_read(adapter.ia, NULL, 1));
	BAD_VALUE(dat_lmr_sync_rdma_write(adapter.ia, NULL, 1));
}

CASE(rmr_values)
{
	DAT_RMR_HANDLE rmr = make_object(DAT_HANDLE_TYPE_RMR);
	DAT_EP_HANDLE ep = connected_pair().active.ep;

	prepare();
	BAD_VALUE(dat_rmr_create(adapter.pz, NULL));
	BAD_VALUE(LATE(dat_rmr_create_for_ep)(adapter.pz, NULL));
	BAD_VALUE(bind_rmr(rmr, buffer.lmr, NULL, ep));
	for (enum flaw flaw = 0; flaw < FLAWS; flaw++) {
		BAD_HANDLE(bind_rmr(rmr, flawed_handle(DAT_HANDLE_TYPE_LMR, flaw), &local, ep));
		BAD_HANDLE(
			bind_rmr(rmr, buffer.lmr, &local, flawed_handle(DAT_HANDLE_TYPE_EP, flaw)));
	}
	local.segment_length = UINT32_MAX;
	BAD_VALUE(bind_rmr(rmr, buffer.lmr, &local, ep));
}

CASE(srq_values)
{
	DAT_SRQ_ATTR bad[] = { { -1, 1, 0 },      { INT_MAX, 1, 0 }, { 8, -1, 0 },
			       { 8, INT_MAX, 0 }, { 8, 1, -1 },      { 8, 1, INT_MAX } };
	DAT_SRQ_ATTR good = { 8, 1, 0 };
	DAT_SRQ_HANDLE srq = make_srq(8);

	prepare();
	for (int i = 0; i < COUNT_OF(bad); i++)
		REFUSED(dat_srq_create(adapter.ia, adapter.pz, &bad[i], &made));
	BAD_VALUE(dat_srq_create(adapter.ia, adapter.pz, NULL, &made));
	BAD_VALUE(dat_srq_create(adapter.ia, adapter.pz, &good, NULL));
	REFUSED(dat_srq_post_recv(srq, -1, &local, cookie_of(0)));
	REFUSED(dat_srq_post_recv(srq, INT_MAX, &local, cookie_of(0)));
	BAD_VALUE(dat_srq_post_recv(srq, 1, NULL, cookie_of(0)));
	REFUSED(dat_srq_resize(srq, -1));
	REFUSED(dat_srq_resize(srq, INT_MAX));
	BAD_VALUE(dat_srq_set_lw(srq, -1));
	BAD_VALUE(dat_srq_set_lw(srq, INT_MAX));
	BAD_VALUE(dat_ep_set_watermark(make_end().ep, -2, -2));
}

CASE(values_of_the_later_calls)
{
	struct pair pair = connected_pair();
	struct sockaddr_in address = adapter.address;
	DAT_IA_ADDRESS_PTR listening = (DAT_IA_ADDRESS_PTR)&address;
	DAT_EP_HANDLE ep = pair.active.ep, idle = make_end().ep;
	DAT_EP_PARAM param = { .comm = tcp_comm() };
	DAT_FD fd;

	prepare();
	address.sin_port = htons((uint16_t)pair.listener.qual);
	BAD_VALUE(LATE(dat_cno_fd_create)(adapter.ia, NULL, &made));
	BAD_VALUE(LATE(dat_cno_fd_create)(adapter.ia, &fd, NULL));
	BAD_VALUE(LATE(dat_cno_trigger)(make_cno(), NULL));
	BAD_VALUE(LATE(dat_csp_create)(adapter.ia, NULL, listening, pair.listener.evd, &made));
	BAD_VALUE(LATE(dat_csp_create)(adapter.ia, &param.comm, NULL, pair.listener.evd, &made));
	BAD_VALUE(
		LATE(dat_csp_create)(adapter.ia, &param.comm, listening, pair.listener.evd, NULL));
	OK(dat_ep_modify(idle, DAT_EP_FIELD_COMM, &param));
	BAD_VALUE(LATE(dat_ep_common_connect)(idle, NULL, patience(), 0, NULL));
	BAD_VALUE(LATE(dat_ep_post_rdma_read_to_rmr)(ep, NULL, cookie_of(0), &remote, 0));
	BAD_VALUE(LATE(dat_ep_post_rdma_read_to_rmr)(ep, &remote, cookie_of(0), NULL, 0));
	BAD_VALUE(
		LATE(dat_ep_post_send_with_invalidate)(ep, 1, NULL, cookie_of(0), 0, DAT_FALSE, 0));
	REFUSED(LATE(dat_ep_post_send_with_invalidate)(ep, -1, &local, cookie_of(0), 0, DAT_FALSE,
						       0));
	exchange(&pair);
}

/* These have a good address, so that their one flaw decides the answer. */
CASE(flaws_of_the_common_calls)
{
	need_socket_addresses();

	struct sockaddr_in address = adapter.address;
	DAT_IA_ADDRESS_PTR listening = (DAT_IA_ADDRESS_PTR)&address;
	DAT_EP_PARAM param = { .comm = tcp_comm() };
	DAT_EP_HANDLE idle = make_end().ep;

	prepare();
	for (enum flaw flaw = 0; flaw < FLAWS; flaw++)
		BAD_HANDLE(LATE(dat_csp_create)(adapter.ia, &param.comm, own_address(),
						flawed_handle(DAT_HANDLE_TYPE_EVD, flaw), &made));
	address.sin_port = htons((uint16_t)make_listener().qual);
	OK(dat_ep_modify(idle, DAT_EP_FIELD_COMM, &param));
	BAD_VALUE(LATE(dat_ep_common_connect)(idle, listening, 0, 0, NULL));
	BAD_VALUE(LATE(dat_ep_common_connect)(idle, listening, patience(), -1, buffer.bytes));
	BAD_VALUE(LATE(dat_ep_common_connect)(idle, listening, patience(), INT_MAX, buffer.bytes));
}
