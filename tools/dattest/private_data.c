/* Private data on connect, accept and reject, at each size that matters. */
#define TOPIC "private_data"
#include "fixture.h"

enum {
	MAXIMUM = -1,
	ONE_MORE = -2
};

static const struct {
	const char *name;
	int size;
} sizes[] = {
	{ "0", 0 }, { "1", 1 }, { "48", 48 }, { "maximum", MAXIMUM }, { "one_more", ONE_MORE }
};

static DAT_COUNT size_in(int row)
{
	if (sizes[row].size >= 0)
		return sizes[row].size;
	return adapter.provider.max_private_data_size + (sizes[row].size == ONE_MORE);
}

static uint8_t *make_data(DAT_COUNT size)
{
	uint8_t *data = map_memory(size + 1);

	fill_pattern(data, size, 1);
	return data;
}

/* What arrives may be longer than what was sent, but only by zeros. Consumers cast it. */
static void expect_data(const uint8_t *data, DAT_COUNT reported, DAT_COUNT sent)
{
	ck_assert_int_ge(reported, sent);
	if (reported == 0)
		return;
	ck_assert_ptr_nonnull(data);
	expect_pattern(data, sent, 1);
	expect_zeros(data + sent, reported - sent);
}

TABLE_CASE(connect, sizes)
{
	struct pair pair = make_pair();
	DAT_COUNT size = size_in(row);
	uint8_t *data = make_data(size);
	DAT_RETURN connected =
		connect_with(&pair.active, pair.listener.qual, patience(), size, data);

	memset(data, 0, size);
	if (sizes[row].size == ONE_MORE) {
		FAILS(connected, DAT_INVALID_PARAMETER);
		connect_pair(&pair);
		return;
	}
	OK(connected);

	DAT_CR_HANDLE cr = next_request(&pair.listener);
	DAT_CR_PARAM param = query_cr(cr);

	expect_data(param.private_data, param.private_data_size, size);
	accept_request(&pair, cr);
}

TABLE_CASE(accept, sizes)
{
	struct pair pair = make_pair();
	DAT_CR_HANDLE cr = request_from(&pair.active, &pair.listener);
	DAT_COUNT size = size_in(row);
	uint8_t *data = make_data(size);
	DAT_RETURN accepted = dat_cr_accept(cr, pair.passive.ep, size, data);

	memset(data, 0, size);
	if (sizes[row].size == ONE_MORE && accepted != DAT_SUCCESS) {
		FAILS(accepted, DAT_INVALID_PARAMETER);
		accept_request(&pair, cr);
		return;
	}
	OK(accepted);

	DAT_CONNECTION_EVENT_DATA active =
		expect_connection(&pair.active, DAT_CONNECTION_EVENT_ESTABLISHED);
	DAT_CONNECTION_EVENT_DATA passive =
		expect_connection(&pair.passive, DAT_CONNECTION_EVENT_ESTABLISHED);

	ck_assert_int_eq(passive.private_data_size, 0);
	expect_data(active.private_data, active.private_data_size, size);

	/* It lasts until the EP is reset or freed. */
	disconnect_pair(&pair);
	expect_data(active.private_data, active.private_data_size, size);
}

TABLE_CASE(reject, sizes)
{
	struct pair pair = make_pair();
	DAT_CR_HANDLE cr = request_from(&pair.active, &pair.listener);
	DAT_COUNT size = size_in(row);
	uint8_t *data = make_data(size);
	DAT_RETURN rejected = dat_cr_reject(cr, size, data);

	memset(data, 0, size);
	if (sizes[row].size == ONE_MORE && rejected != DAT_SUCCESS) {
		FAILS(rejected, DAT_INVALID_PARAMETER);
		accept_request(&pair, cr);
		return;
	}
	OK(rejected);

	DAT_CONNECTION_EVENT_DATA event =
		expect_connection(&pair.active, DAT_CONNECTION_EVENT_PEER_REJECTED);

	expect_data(event.private_data, event.private_data_size, size);
}

CASE(is_aligned_for_a_cast)
{
	struct pair pair = make_pair();
	uint8_t *data = make_data(32);

	OK(connect_with(&pair.active, pair.listener.qual, patience(), 32, data));

	DAT_CR_HANDLE cr = next_request(&pair.listener);

	ck_assert_uint_eq((uintptr_t)query_cr(cr).private_data & 7, 0);
	OK(dat_cr_accept(cr, pair.passive.ep, 32, data));

	DAT_CONNECTION_EVENT_DATA event =
		expect_connection(&pair.active, DAT_CONNECTION_EVENT_ESTABLISHED);

	ck_assert_uint_eq((uintptr_t)event.private_data & 7, 0);
}

CASE(outlives_the_caller_and_the_listener)
{
	struct pair pair = make_pair();

	OK(connect_with(&pair.active, pair.listener.qual, patience(), 48, make_data(48)));

	DAT_CR_HANDLE cr = next_request(&pair.listener);
	DAT_CR_PARAM param = query_cr(cr);

	OK(dat_ep_free(pair.active.ep));
	OK(dat_psp_free(pair.listener.sp));
	pause_briefly();
	expect_data(param.private_data, param.private_data_size, 48);
	expect_own_address(param.remote_ia_address_ptr);
	OK(dat_cr_reject(cr, 0, NULL));
}
