/*
 * Completion queues. Completions leave the software device's queue for a list of our own, where
 * they can be counted, delayed or removed.
 */
#include <poll.h>
#include <string.h>

#include "test/lab/device/device.h"

enum {
	SOFTWARE_MAX_CQE = 32767,
	PADDING_ENTRIES = 32768,
	ROOM_IN_COMPLETION = 32,
};

struct entry {
	struct list link;
	struct ibv_wc wc;
	bool is_orphan;
};

struct cq_record {
	struct list link;
	struct ibv_cq *cq;
	struct ibv_cq *padding;
	struct list entries;
	int count;
	int safe_size;
	bool is_freed;
};

static struct list cq_records = { &cq_records, &cq_records };

static struct cq_record *record_of(const struct ibv_cq *cq)
{
	list_for_each(node, &cq_records) {
		struct cq_record *record = container_of(node, struct cq_record, link);

		if (record->cq == cq)
			return record;
	}
	driver_fault("a destroyed CQ was used");
}

static void gather(struct cq_record *record)
{
	struct ibv_wc wc;

	if (record->is_freed)
		driver_fault("a CQ was used after a refused ibv_resize_cq had freed its memory");
	while (driver.poll_cq(record->cq, 1, &wc) == 1) {
		struct entry *entry = allocated(malloc(sizeof(*entry)));

		*entry = (struct entry){ .wc = wc };
		list_append(&record->entries, &entry->link);
		if (++record->count > record->safe_size)
			driver_fault("a CQ overran");
	}
}

static void drop(struct cq_record *record, struct entry *entry)
{
	list_remove(&entry->link);
	record->count--;
	free(entry);
}

/* Where the last-WQE event says when to look, even a success may be late. */
static bool is_late(const struct ibv_wc *wc, uint64_t now)
{
	const struct qp_record *record = qp_record_of(wc->qp_num);

	return record && record->flush_time > now &&
	       (wc->status != IBV_WC_SUCCESS || has(RAISES_LAST_WQE));
}

/* siw blames a sound request that it was sending when the connection fell. Hardware flushes it. */
static bool is_blamed_wrongly(const struct ibv_wc *wc)
{
	const struct qp_record *record = qp_record_of(wc->qp_num);

	return has(IWARP) && wc->status == IBV_WC_LOC_QP_OP_ERR && !(wc->opcode & IBV_WC_RECV) &&
	       record && !record->has_bad_request;
}

/* What a driver leaves unset is filled with rubbish. */
static struct ibv_wc as_driver_gives(struct ibv_wc wc)
{
	struct ibv_wc failed;

	if (wc.status == IBV_WC_SUCCESS) {
		/* Soft-RoCE gives an invalidation the wrong flag. */
		if (wc.wc_flags & IBV_WC_IP_CSUM_OK)
			wc.wc_flags = IBV_WC_WITH_INV | (has(KEEPS_WC_FLAGS) ? IBV_WC_WITH_IMM : 0);
		return wc;
	}
	memset(&failed, 0xee, sizeof(failed));
	failed.wr_id = wc.wr_id;
	failed.status = is_blamed_wrongly(&wc) ? IBV_WC_WR_FLUSH_ERR : wc.status;
	failed.qp_num = wc.qp_num;
	failed.vendor_err = wc.vendor_err;
	return failed;
}

/* siw does not say which sends were solicited, so with AS_SOLICITED set, all of them were. */
static bool is_unknown_to_driver(const struct ibv_wc *wc)
{
	return has(LOSES_SOLICITED) && wc->status == IBV_WC_SUCCESS && wc->opcode == IBV_WC_RECV &&
	       getenv("AS_SOLICITED");
}

/* The device checks no key for a message that fits in its completion. Soft-RoCE has done so. */
static bool may_be_placed_by_poll(const struct ibv_wc *wc)
{
	const struct qp_record *record = qp_record_of(wc->qp_num);

	return record && record->places_when_polled && wc->status != IBV_WC_WR_FLUSH_ERR &&
	       (wc->status != IBV_WC_SUCCESS ||
		(wc->opcode == IBV_WC_RECV && wc->byte_len && wc->byte_len <= ROOM_IN_COMPLETION));
}

static int take(struct cq_record *record, int most, struct ibv_wc *completions)
{
	uint64_t now = now_ms();
	int count = 0;

	list_for_each(node, &record->entries) {
		struct entry *entry = container_of(node, struct entry, link);
		struct ibv_wc wc = entry->wc;

		if (count == most)
			break;
		if (entry->is_orphan)
			driver_fault("a poll followed a completion's pointer to a destroyed QP");
		if (is_late(&wc, now))
			continue;
		if (may_be_placed_by_poll(&wc) && has_lost_its_buffer(&wc))
			driver_fault(
				"a poll copied a message into memory that is no longer registered");
		drop(record, entry);
		if (is_unknown_to_driver(&wc)) {
			completions[count].wr_id = wc.wr_id;
			completions[count].qp_num = wc.qp_num;
			completions[count].vendor_err = 0;
			completions[count].wc_flags = 0;
			completions[count].byte_len = wc.byte_len;
			return -EINVAL;
		}
		completions[count++] = as_driver_gives(wc);
	}
	return count;
}

int device_poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *completions)
{
	int state = enter();
	struct cq_record *record = record_of(cq);

	gather(record);
	int count = take(record, most, completions);

	leave(state);
	return count;
}

int device_req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	struct pollfd unread = { .fd = cq->channel ? cq->channel->fd : -1, .events = POLLIN };
	int state = enter();
	bool is_ignored = has(COUNTS_ARMS) && poll(&unread, 1, 0) == 1;
	int error = is_ignored ? 0 : driver.req_notify_cq(cq, solicited_only);

	leave(state);
	return error;
}

void cq_clean(const struct ibv_cq *cq, uint32_t number)
{
	struct cq_record *record = record_of(cq);

	gather(record);
	list_for_each(node, &record->entries) {
		struct entry *entry = container_of(node, struct entry, link);

		if (entry->wc.qp_num != number)
			continue;
		entry->is_orphan = has(POINTS_TO_QP);
		if (!has(KEEPS_COMPLETIONS))
			drop(record, entry);
	}
}

/* siw cannot map a queue at one offset, which a large CQ covers. Hardware has no such fault. */
static struct ibv_cq *pad(struct ibv_context *context)
{
	list_for_each(node, &cq_records)
		if (container_of(node, struct cq_record, link)->cq->context == context)
			return NULL;
	return has(IWARP) ? VERBS(ibv_create_cq)(context, PADDING_ENTRIES, NULL, NULL, 0) : NULL;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
			     struct ibv_comp_channel *channel, int comp_vector)
{
	/* The software queue is made larger, so that we see an overrun before it does. */
	int made = profile ? MAX(cqe, MIN(2 * cqe, SOFTWARE_MAX_CQE)) : cqe;
	struct ibv_cq *cq = VERBS(ibv_create_cq)(context, made, cq_context, channel, comp_vector);

	if (!cq || !profile)
		return cq;
	struct cq_record *record = allocated(malloc(sizeof(*record)));
	int state = enter();

	*record = (struct cq_record){ .cq = cq, .padding = pad(context), .safe_size = cqe };
	cq->cqe = has(DOUBLES_CQ) ? 2 * cqe : cqe;
	list_init(&record->entries);
	list_append(&cq_records, &record->link);
	leave(state);
	return cq;
}

int ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
	if (!profile)
		return VERBS(ibv_resize_cq)(cq, cqe);
	int state = enter();
	struct cq_record *record = record_of(cq);
	bool is_refused = has(FIXED_CQ) || has(RESIZE_FREES_CQ);
	int error = is_refused ? EOPNOTSUPP : VERBS(ibv_resize_cq)(cq, cqe);

	record->is_freed = has(RESIZE_FREES_CQ);
	if (!error)
		record->safe_size = cq->cqe;
	leave(state);
	return error;
}

static void forget(struct cq_record *record)
{
	list_for_each(node, &record->entries)
		drop(record, container_of(node, struct entry, link));
	if (record->padding)
		VERBS(ibv_destroy_cq)(record->padding);
	list_remove(&record->link);
	free(record);
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	if (!profile)
		return VERBS(ibv_destroy_cq)(cq);
	int state = enter();
	struct cq_record *record = record_of(cq);

	if (record->is_freed)
		driver_fault("a CQ's memory was freed twice, first by a refused ibv_resize_cq");
	int error = VERBS(ibv_destroy_cq)(cq);

	if (!error)
		forget(record);
	leave(state);
	return error;
}
