/* Opening, querying and closing an adapter, and protection zones. */
#define TOPIC "ia"
#include "fixture.h"

CASE(each_open_owns_its_objects)
{
	struct end active = make_end();
	struct buffer source = patterned_buffer(PAGE, 1);
	DAT_IA_HANDLE first = adapter.ia;
	DAT_PZ_HANDLE first_pz = adapter.pz;
	DAT_EP_HANDLE ep;

	open_adapter();
	ck_assert_ptr_ne(adapter.ia, first);

	struct pair pair = pair_of(active, make_end());
	struct buffer target = make_buffer(PAGE);

	connect_pair(&pair);
	OK(post_recv(&pair.passive, all_of(&target), 1));
	OK(post_send(&pair.active, all_of(&source), 2));
	expect_done(pair.passive.recv, 1, PAGE);
	expect_pattern(target.bytes, PAGE, 1);
	FAILS(dat_ep_create(adapter.ia, first_pz, pair.passive.recv, pair.passive.request,
			    pair.passive.connect, NULL, &ep),
	      DAT_INVALID_HANDLE);
	OK(dat_ia_close(first, DAT_CLOSE_ABRUPT_FLAG));
	expect_end(&pair.passive, DAT_CONNECTION_EVENT_DISCONNECTED);
}

CASE(provider_makes_the_async_evd)
{
	DAT_EVD_PARAM param = query_evd(adapter.async_evd);
	DAT_EVD_HANDLE async;

	ck_assert_int_ge(param.evd_qlen, DEPTH);
	ck_assert_ptr_null(param.cno_handle);
	ck_assert(param.evd_flags & DAT_EVD_ASYNC_FLAG);
	OK(dat_ia_query(adapter.ia, &async, 0, NULL, 0, NULL));
	ck_assert_ptr_eq(async, adapter.async_evd);
	FAILS(dat_evd_free(async), DAT_INVALID_STATE);
	expect_empty(async);
}

CASE(existing_async_evd_is_shared_and_survives)
{
	DAT_EVD_HANDLE async = adapter.async_evd;
	DAT_IA_HANDLE second;

	OK(dat_ia_open((char *)settings.adapter, 0, &async, &second));
	ck_assert_ptr_eq(async, adapter.async_evd);
	OK(dat_ia_query(second, &async, 0, NULL, 0, NULL));
	ck_assert_ptr_eq(async, adapter.async_evd);
	OK(dat_ia_close(second, DAT_CLOSE_GRACEFUL_FLAG));
	expect_empty(adapter.async_evd);
}

CASE(async_evd_may_exist_elsewhere)
{
	DAT_EVD_HANDLE async = DAT_EVD_ASYNC_EXISTS;
	DAT_IA_HANDLE second;

	OK(open_ia(&async, &second));
	if (async != DAT_EVD_OUT_OF_SCOPE && async != DAT_EVD_ASYNC_EXISTS)
		expect_empty(async);
	OK(dat_ia_close(second, DAT_CLOSE_GRACEFUL_FLAG));
	expect_empty(adapter.async_evd);
}

CASE(open_refuses_a_bad_async_evd)
{
	DAT_EVD_HANDLE async = adapter.pz;
	DAT_IA_HANDLE second;

	FAILS(open_ia(&async, &second), DAT_INVALID_HANDLE);
	async = make_evd(DAT_EVD_SOFTWARE_FLAG);
	FAILS(open_ia(&async, &second), DAT_INVALID_HANDLE);
}

/* pscom keeps the handle in a static variable. */
CASE(open_survives_a_stale_async_evd)
{
	DAT_EVD_HANDLE async = adapter.async_evd;

	close_adapter(DAT_CLOSE_ABRUPT_FLAG);

	DAT_RETURN opened = open_ia(&async, &adapter.ia);

	if (opened == DAT_SUCCESS) {
		expect_empty(async);
		return;
	}
	FAILS(opened, DAT_INVALID_HANDLE);
	open_adapter();
}

static const struct kind blockers[] = {
	{ .name = "evd", .type = DAT_HANDLE_TYPE_EVD },
	{ .name = "pz", .type = DAT_HANDLE_TYPE_PZ },
};

/* These kinds are enough, because every other kind of object depends on one of them. */
TABLE_CASE(graceful_close_is_refused_with, blockers)
{
	DAT_HANDLE handle = make_object(blockers[row].type);

	OK(dat_pz_free(adapter.pz));
	FAILS_WITH(dat_ia_close(adapter.ia, DAT_CLOSE_GRACEFUL_FLAG), DAT_INVALID_STATE,
		   DAT_INVALID_STATE_IA_IN_USE);
	OK(free_object(blockers[row].type, handle));
	close_adapter(DAT_CLOSE_GRACEFUL_FLAG);
}

CASE(graceful_close_ignores_a_cno)
{
	make_cno();
	OK(dat_pz_free(adapter.pz));
	close_adapter(DAT_CLOSE_GRACEFUL_FLAG);
}

CASE(graceful_close_after_freeing_everything)
{
	struct pair pair = connected_pair();

	FAILS(dat_ia_close(adapter.ia, DAT_CLOSE_GRACEFUL_FLAG), DAT_INVALID_STATE);
	exchange(&pair);
	disconnect_pair(&pair);
	free_end(&pair.active);
	free_end(&pair.passive);
	OK(dat_psp_free(pair.listener.sp));
	OK(dat_evd_free(pair.listener.evd));
	OK(dat_pz_free(adapter.pz));
	close_adapter(DAT_CLOSE_GRACEFUL_FLAG);
}

CASE(abrupt_close_destroys_everything)
{
	struct pair pair = connected_pair();
	struct buffer buffer = make_buffer(MIB);
	struct end caller = make_end();
	DAT_IA_HANDLE closed = adapter.ia;

	request_from(&caller, &pair.listener);
	make_object(DAT_HANDLE_TYPE_RSP);
	OK(dat_evd_modify_cno(pair.active.recv, make_cno()));
	OK(post_recv(&pair.active, all_of(&buffer), 1));
	OK(post_write(&pair.active, buffer_segment(&buffer, 0, MIB / 2),
		      remote_part(&buffer, MIB / 2, MIB / 2), 2));
	close_adapter(DAT_CLOSE_DEFAULT);
	FAILS(dat_ia_close(closed, DAT_CLOSE_DEFAULT), DAT_INVALID_HANDLE);
}

CASE(abrupt_close_aborts_evd_waiters)
{
	struct pair pair = connected_pair();
	DAT_EVD_HANDLE evds[] = { pair.active.recv, pair.active.connect, pair.listener.evd,
				  make_evd(DAT_EVD_SOFTWARE_FLAG), adapter.async_evd };
	struct waiter *waiters[COUNT_OF(evds)];

	for (int i = 0; i < COUNT_OF(evds); i++)
		waiters[i] = start_evd_waiter(evds[i], 1);
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	for (int i = 0; i < COUNT_OF(evds); i++)
		FAILS(finish_waiter(waiters[i]), DAT_ABORT);
}

CASE(identity_is_reported)
{
	ck_assert_str_ne(adapter.limits.adapter_name, "");
	ck_assert_str_ne(adapter.provider.provider_name, "");
	ck_assert_uint_eq(adapter.provider.dapl_version_major, 2);
	ck_assert_int_eq(adapter.provider.iov_ownership_on_return, DAT_IOV_CONSUMER);
	ck_assert_uint_ge(adapter.provider.optimal_buffer_alignment, 1);
	ck_assert_uint_eq(DAT_OPTIMAL_ALIGNMENT % adapter.provider.optimal_buffer_alignment, 0);

	/* rdma_cm leaves 56 bytes of an InfiniBand request to its user. */
	ck_assert_int_ge(adapter.provider.max_private_data_size, is_transport("TCP") ? 68 : 56);
}

CASE(features_are_reported)
{
	const DAT_PROVIDER_ATTR *provider = &adapter.provider;

	ck_assert(provider->completion_flags_supported & DAT_COMPLETION_SUPPRESS_FLAG);
	ck_assert(provider->completion_flags_supported & DAT_COMPLETION_BARRIER_FENCE_FLAG);
	ck_assert(provider->lmr_mem_types_supported & DAT_MEM_TYPE_LMR);
	ck_assert(provider->lmr_mem_types_supported & DAT_MEM_TYPE_SHARED_VIRTUAL);
	ck_assert_int_eq(provider->ep_creator, DAT_PSP_CREATES_EP_IFASKED);
	ck_assert_int_eq(provider->srq_supported, adapter.limits.max_srqs > 0);
	if (provider->srq_supported) {
		ck_assert_int_ne(provider->srq_watermarks_supported, 0);
		ck_assert_int_ne(provider->srq_info_supported, 0);
		ck_assert_int_ne(provider->ep_recv_info_supported, 0);
	}
}

static void expect_same(const void *first, const void *second, size_t from, size_t to)
{
	for (size_t i = from; i < to; i++)
		if (((const char *)first)[i] != ((const char *)second)[i])
			ck_abort_msg("the attribute at offset %zu is left unset", i);
}

/* The two results start with different bytes, so a field that is left unset will differ. */
CASE(every_attribute_is_filled)
{
	DAT_IA_ATTR *ia = (DAT_IA_ATTR *)map_memory(sizeof(*ia));
	DAT_PROVIDER_ATTR *provider = (DAT_PROVIDER_ATTR *)map_memory(sizeof(*provider));

	memset(ia, 0x5a, sizeof(*ia));
	memset(provider, 0x5a, sizeof(*provider));
	OK(dat_ia_query(adapter.ia, NULL, DAT_IA_FIELD_ALL, ia, DAT_PROVIDER_FIELD_ALL, provider));
	expect_same(ia, &adapter.limits, offsetof(DAT_IA_ATTR, hardware_version_major),
		    offsetof(DAT_IA_ATTR, max_lmr_block_size));
	expect_same(ia, &adapter.limits, offsetof(DAT_IA_ATTR, max_lmr_virtual_address),
		    offsetof(DAT_IA_ATTR, num_transport_attr));
	expect_same(provider, &adapter.provider,
		    offsetof(DAT_PROVIDER_ATTR, provider_version_major),
		    offsetof(DAT_PROVIDER_ATTR, provider_specific_attr));
	ck_assert_uint_eq(ia->max_lmr_block_size, adapter.limits.max_lmr_block_size);
	ck_assert_int_eq(ia->num_transport_attr, adapter.limits.num_transport_attr);
	ck_assert_int_eq(ia->num_vendor_attr, adapter.limits.num_vendor_attr);
}

static const struct kind pz_users[] = {
	{ .name = "ep", .type = DAT_HANDLE_TYPE_EP },
	{ .name = "lmr", .type = DAT_HANDLE_TYPE_LMR },
	{ .name = "rmr", .type = DAT_HANDLE_TYPE_RMR },
	{ .name = "srq", .type = DAT_HANDLE_TYPE_SRQ },
};

TABLE_CASE(pz_is_busy_with, pz_users)
{
	DAT_HANDLE user = make_object(pz_users[row].type);

	FAILS_WITH(dat_pz_free(adapter.pz), DAT_INVALID_STATE, DAT_INVALID_STATE_PZ_IN_USE);
	OK(free_object(pz_users[row].type, user));
	OK(dat_pz_free(adapter.pz));
}
