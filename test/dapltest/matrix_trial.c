/* The steps that cases of several families share. */
#include "test/dapltest/matrix_session.h"
#include "tools/lib/pattern.h"
#include "tools/lib/report.h"

bool trial_prepare_private_data(struct trial *trial)
{
	const struct adapter *adapter = trial->objects.adapter;
	const size_t size = trial->spec.values[AXIS_PRIVATE_DATA];

	pattern_fill(trial->private_data, 0, size, trial->seed + trial->is_server);
	return size <= (size_t)adapter->provider.max_private_data_size ||
	       SKIP(trial, "%s carries at most %d bytes of private data", adapter->name,
		    adapter->provider.max_private_data_size);
}

/* InfiniBand pads private data, so more than was sent may show. */
bool trial_check_private_data(const struct trial *trial, const void *data, DAT_COUNT size)
{
	const size_t sent = trial->spec.values[AXIS_PRIVATE_DATA];

	if (size < (DAT_COUNT)sent || (sent && !data))
		return fail("the private data has %d bytes, not %zu", data ? size : 0, sent);
	return pattern_check("the private data", data, 0, sent, trial->seed + !trial->is_server);
}

bool trial_make_queue(struct trial *trial, unsigned depth, uint32_t segments, DAT_SRQ_HANDLE *srq)
{
	const struct adapter *adapter = trial->objects.adapter;
	DAT_SRQ_ATTR attributes = { .max_recv_dtos = (DAT_COUNT)depth,
				    .max_recv_iov = (DAT_COUNT)segments };

	if (trial->spec.values[AXIS_RECEIVE_QUEUE] == QUEUE_OWN)
		return true;

	DAT_RETURN code = dat_srq_create(adapter->ia, adapter->pz, &attributes, srq);

	/* OFA DAPL reports a limit of 0 even where they work. */
	if (code != DAT_SUCCESS && adapter->limits.max_srqs <= 0)
		return SKIP(trial, "%s does not offer shared receive queues", adapter->name);
	return call_succeeded("dat_srq_create", code) &&
	       objects_adopt(&trial->objects, *srq, dat_srq_free, "SRQ free");
}

bool trial_check_counters(const struct trial *trial, DAT_EP_HANDLE ep, unsigned lane,
			  const uint64_t expected[DCNT_EP_ALL_COUNTERS])
{
	DAT_UINT64 found[DCNT_EP_ALL_COUNTERS] = { 0 };

	if (!adapter_offers(trial->objects.adapter, DAT_IB_ATTR_COUNTERS))
		return true;
	if (!CALL(dat_ib_query_counters, ep, DCNT_EP_ALL_COUNTERS, found, 0))
		return false;
	for (int i = DCNT_EP_POST_SEND; i < DCNT_EP_ALL_COUNTERS; i++)
		if (found[i] != expected[i])
			return fail("counter %d of endpoint %u is %ju, not %ju", i, lane + 1,
				    (uintmax_t)found[i], (uintmax_t)expected[i]);
	return true;
}
