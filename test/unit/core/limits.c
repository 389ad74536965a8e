/* Each limit that an adapter reports can be reached, and not passed. */
#include <dat2/dat_ib_extensions.h>

#include "test/unit/core/fixture.h"

static DAT_IA_ATTR limits;

static void open_adapter(void)
{
	open_scripted(1, DAT_EVD_CONNECTION_FLAG | DAT_EVD_CR_FLAG);
	OK(dat_ia_query(ia, NULL, DAT_IA_FIELD_ALL, &limits, 0, NULL));
}

static DAT_EP_HANDLE make_ep(void)
{
	DAT_EP_HANDLE ep;

	OK(dat_ep_create(ia, pz, NULL, NULL, evd, NULL, &ep));
	return ep;
}

static DAT_RETURN make_evd(DAT_HANDLE *made)
{
	return dat_evd_create(ia, 1, NULL, DAT_EVD_SOFTWARE_FLAG, made);
}

static DAT_RETURN make_pz(DAT_HANDLE *made)
{
	return dat_pz_create(ia, made);
}

static DAT_RETURN make_lmr(DAT_HANDLE *made)
{
	return dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){ &limits }, 1, pz,
			      DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, made, NULL, NULL, NULL, NULL);
}

static DAT_RETURN make_rmr(DAT_HANDLE *made)
{
	return dat_rmr_create(pz, made);
}

static DAT_RETURN make_srq(DAT_HANDLE *made)
{
	return dat_srq_create(ia, pz, &(DAT_SRQ_ATTR){ .max_recv_dtos = 1 }, made);
}

static const struct kind {
	const DAT_COUNT *limit;
	DAT_RETURN (*make)(DAT_HANDLE *made);
	DAT_RETURN (*free)(DAT_HANDLE made);
	DAT_COUNT at_start;
} kinds[] = {
	{ &limits.max_evds, make_evd, dat_evd_free, 1 },
	{ &limits.max_pzs, make_pz, dat_pz_free, 1 },
	{ &limits.max_lmrs, make_lmr, dat_lmr_free, 0 },
	{ &limits.max_rmrs, make_rmr, dat_rmr_free, 0 },
	{ &limits.max_srqs, make_srq, dat_srq_free, 0 },
};

GROUP("limits", open_adapter, close_adapter);

LOOP_TEST(as_many_objects_can_be_made_as_are_reported, 0, sizeof(kinds) / sizeof(kinds[0]))
{
	const struct kind *kind = &kinds[_i];
	DAT_HANDLE made = NULL, refused;

	make_ep(); /* for which the adapter makes an EVD of its own */
	for (DAT_COUNT count = kind->at_start; count < *kind->limit; count++)
		OK(kind->make(&made));
	ck_assert_uint_eq(DAT_GET_TYPE(kind->make(&refused)), DAT_INSUFFICIENT_RESOURCES);
	OK(kind->free(made));
	OK(kind->make(&made));
}

enum post {
	SEND,
	SEND_WITH_INVALIDATE,
	WRITE,
	WRITE_IMMEDIATE,
	READ,
	POSTS
};

static DAT_RETURN post(DAT_EP_HANDLE ep, enum post kind, DAT_COUNT count, DAT_LMR_TRIPLET *segments)
{
	const DAT_RMR_TRIPLET remote = { 0 };
	const DAT_DTO_COOKIE cookie = { 0 };

	if (kind == WRITE)
		return dat_ep_post_rdma_write(ep, count, segments, cookie, &remote, 0);
	if (kind == WRITE_IMMEDIATE)
		return dat_ib_post_rdma_write_immed(ep, count, segments, cookie, &remote, 1, 0);
	if (kind == READ)
		return dat_ep_post_rdma_read(ep, count, segments, cookie, &remote, 0);
	return dat_ep_post_send_with_invalidate(ep, count, segments, cookie, 0,
						kind == SEND ? DAT_FALSE : DAT_TRUE, 1);
}

LOOP_TEST(a_request_may_be_as_long_as_is_reported, 0, POSTS)
{
	DAT_LMR_TRIPLET segments[] = {
		{ .segment_length = _i < WRITE ? limits.max_message_size : limits.max_rdma_size },
		{ .segment_length = 1 },
	};
	DAT_EP_HANDLE ep = make_ep();

	OK(try_connect(ep));
	scripted_establish(scripted_ep(ep));
	OK(post(ep, (enum post)_i, 1, segments));
	ck_assert_uint_eq(DAT_GET_TYPE(post(ep, (enum post)_i, 2, segments)), DAT_LENGTH_ERROR);
	segments[0].segment_length++;
	ck_assert_uint_eq(DAT_GET_TYPE(post(ep, (enum post)_i, 1, segments)), DAT_LENGTH_ERROR);
	ck_assert_uint_eq(scripted_ep(ep)->requests.count, 1);
}
