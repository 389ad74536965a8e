/* The queue pair that carries the handshake: making it, receiving, and restarting it if it fails.
 */
#include "dapl/verbs/cm/ucm/mailbox.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "dapl/verbs/cm/ucm/datagram.h"
#include "util/descriptor.h"
#include "util/log.h"

enum {
	BATCH = 64, /* before timers and other threads get a turn */
	MOST_FAILURES = 8,
	/* RoCE puts the packet's IPv6 header before a datagram, or 20 bytes and its IPv4 header. */
	AT_IPV6_SOURCE = 8,
	AT_IPV4_SOURCE = 32,
};

static void serve(struct loop_task *task);

static void serve_later(struct mailbox *mailbox)
{
	loop_task_defer(loop_of(mailbox->cm), &mailbox->task, serve);
}

void mailbox_fail(struct mailbox *mailbox)
{
	mailbox->has_failed = true;
	serve_later(mailbox);
}

bool mailbox_check(struct mailbox *mailbox, const struct ibv_wc *done)
{
	if (done->wr_id >> 32 != mailbox->life)
		return false;
	if (done->status == IBV_WC_SUCCESS)
		mailbox->failures = 0;
	else
		mailbox_fail(mailbox);
	return done->status == IBV_WC_SUCCESS;
}

static int post_receive(struct mailbox *mailbox, uint32_t slot)
{
	struct mailbox_memory *memory = mailbox->memory;
	struct ibv_sge segments[] = {
		{ (uintptr_t)memory->incoming[slot], sizeof(*memory->incoming), mailbox->mr->lkey },
		{ (uintptr_t)memory->overflow, sizeof(memory->overflow), mailbox->mr->lkey },
	};
	struct ibv_recv_wr work = { mailbox_request_id(mailbox, slot), NULL, segments, 2 },
			   *refused;

	return abs(ibv_post_recv(mailbox->qp, &work, &refused));
}

/* OFA DAPL's handshake is always in the first partition. */
static int start_qp(struct mailbox *mailbox)
{
	int error = datagram_qp_start(mailbox->qp, mailbox->cm->port.adapter->port, 0);

	for (uint32_t slot = 0; slot < mailbox->depth && !error; slot++)
		error = post_receive(mailbox, slot);
	return error ? error : ibv_req_notify_cq(mailbox->receives, 0);
}

static void discard_completions(struct ibv_cq *cq)
{
	struct ibv_wc done;

	while (ibv_poll_cq(cq, 1, &done) > 0)
		;
}

/* The queue pair keeps its number, which is the adapter's address. Lost messages are repeated. */
static void restart(struct mailbox *mailbox)
{
	struct transport_adapter *adapter = mailbox->cm->port.adapter;
	struct ibv_qp_attr reset = { .qp_state = IBV_QPS_RESET };

	log_once(LOG_WARN, "%s: the queue pair for handshakes failed, so it is being restarted",
		 adapter->name);
	mailbox->life++;
	int error = ibv_modify_qp(mailbox->qp, &reset, IBV_QP_STATE);

	discard_completions(mailbox->sends);
	discard_completions(mailbox->receives);
	/* A failure that uses up a message cannot spin. */
	if (!error)
		mailbox->failures = outbox_forget_posts(mailbox) ? 0 : mailbox->failures + 1;
	if (!error)
		error = mailbox->failures > MOST_FAILURES ? EIO : start_qp(mailbox);
	if (error)
		adapter_fail(adapter, "its queue pair for handshakes cannot be restarted");
	else
		mailbox->has_failed = false;
}

/* An answer goes where a message says, so that must be where it came from. */
static bool is_true_sender(const struct port *port, const struct ibv_wc *done,
			   const uint8_t *header, const struct correspondent *from)
{
	const struct gid *gid = &from->path.gid;
	struct in_addr ipv4 = gid_to_ipv4(gid);

	if (done->src_qp != from->qp_number)
		return false;
	if (!port->adapter->is_roce)
		return from->path.lid && done->slid == from->path.lid;
	if (gid_kind(gid) == GID_IPV4)
		return memcmp(header + AT_IPV4_SOURCE, &ipv4, sizeof(ipv4)) == 0;
	return memcmp(header + AT_IPV6_SOURCE, gid, sizeof(*gid)) == 0;
}

static bool open_letter(const struct mailbox *mailbox, const struct ibv_wc *done,
			struct correspondent *from, struct message *message)
{
	const struct cm_adapter *cm = mailbox->cm;
	const uint8_t *header = mailbox->memory->incoming[(uint32_t)done->wr_id];

	if (done->byte_len < TRANSPORT_DATAGRAM_HEADER ||
	    !datagram_read(header + TRANSPORT_DATAGRAM_HEADER,
			   done->byte_len - TRANSPORT_DATAGRAM_HEADER, message))
		return false;
	*from = (struct correspondent){ path_to(&cm->port, &message->endpoint),
					message->source_qp };
	return message->target_qp == cm->qp_number && is_true_sender(&cm->port, done, header, from);
}

static void receive(struct mailbox *mailbox, const struct ibv_wc *done)
{
	const char *name = mailbox->cm->port.adapter->name;
	struct correspondent from;
	struct message message;
	bool is_valid = open_letter(mailbox, done, &from, &message);

	if (post_receive(mailbox, (uint32_t)done->wr_id))
		mailbox_fail(mailbox);
	if (!is_valid) {
		log_line(LOG_CM,
			 "%s: dropped a datagram from queue pair %u: it is no valid message", name,
			 done->src_qp);
		return;
	}
	log_line(LOG_CM, "%s: operation %u for port %u, from queue pair %u", name,
		 message.operation, message.target_port, from.qp_number);
	/* So that the answer can leave at once. */
	if (message.operation == OP_REQUEST)
		neighbour_open(&mailbox->neighbours, &from.path);
	exchange_receive(mailbox->cm, &from, &message);
}

static void serve(struct loop_task *task)
{
	struct mailbox *mailbox = container_of(task, struct mailbox, task);
	struct ibv_wc batch[BATCH];

	if (mailbox->cm->port.adapter->failure)
		return;
	int count = ibv_poll_cq(mailbox->receives, BATCH, batch);

	for (int i = 0; i < count; i++)
		if (mailbox_check(mailbox, &batch[i]))
			receive(mailbox, &batch[i]);
	if (count == BATCH)
		serve_later(mailbox);
	else if (count < 0 || mailbox->has_failed)
		restart(mailbox);
	outbox_flush(mailbox);
}

/* If another event waits, the descriptor stays readable. It does for ever once a device is gone. */
static void channel_ready(struct loop_watch *watch, uint32_t events)
{
	struct mailbox *mailbox = container_of(watch, struct mailbox, watch);
	struct ibv_cq *cq;
	void *context;

	(void)events;
	if (ibv_get_cq_event(mailbox->channel, &cq, &context)) {
		if (errno == EIO)
			loop_watch_remove(loop_of(mailbox->cm), watch);
		return;
	}
	ibv_ack_cq_events(cq, 1);
	if (cq == mailbox->receives)
		ibv_req_notify_cq(cq, 0);
	serve(&mailbox->task);
}

static size_t memory_size(const struct mailbox *mailbox)
{
	return sizeof(*mailbox->memory) + mailbox->depth * sizeof(*mailbox->memory->incoming);
}

/* On older kernels, a fork would otherwise leave the device with the child's copy of a page. */
static int register_memory(struct mailbox *mailbox)
{
	size_t size = memory_size(mailbox);
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return errno;
	mailbox->memory = memory;
	madvise(memory, size, MADV_DONTFORK);
	mailbox->mr = ibv_reg_mr(mailbox->neighbours.pd, memory, size, IBV_ACCESS_LOCAL_WRITE);
	int error = mailbox->mr ? 0 : last_error();

	if (error)
		region_explain(mailbox->cm->port.adapter, size, error);
	return error;
}

static int create_queues(struct mailbox *mailbox, struct ibv_context *context)
{
	mailbox->channel = ibv_create_comp_channel(context);
	if (!mailbox->channel)
		return last_error();
	descriptor_own(mailbox->channel->fd);
	mailbox->sends = ibv_create_cq(context, SEND_DEPTH, NULL, mailbox->channel, 0);
	if (mailbox->sends)
		mailbox->receives =
			ibv_create_cq(context, (int)mailbox->depth, NULL, mailbox->channel, 0);
	if (!mailbox->receives)
		return last_error();
	struct ibv_qp_init_attr wanted = {
		.send_cq = mailbox->sends,
		.recv_cq = mailbox->receives,
		.qp_type = IBV_QPT_UD,
		.cap = { SEND_DEPTH, mailbox->depth, .max_send_sge = 1, .max_recv_sge = 2 },
	};

	mailbox->qp = ibv_create_qp(mailbox->neighbours.pd, &wanted);
	return mailbox->qp ? 0 : last_error();
}

int mailbox_open(struct cm_adapter *cm, uint32_t depth)
{
	struct transport_adapter *adapter = cm->port.adapter;
	struct mailbox *mailbox = cm->mailbox = calloc(1, sizeof(*mailbox));

	if (!mailbox)
		return ENOMEM;
	mailbox->cm = cm;
	mailbox->depth = depth;
	list_init(&mailbox->outbox.letters);
	int error = neighbours_start(&mailbox->neighbours, &cm->port, outbox_settle);

	if (!error)
		error = register_memory(mailbox);
	if (!error)
		error = create_queues(mailbox, adapter->context);
	if (!error)
		error = start_qp(mailbox);
	if (error)
		return error;
	cm->qp_number = mailbox->qp->qp_num;
	return adapter_watch(adapter, &mailbox->watch, mailbox->channel->fd, channel_ready);
}

static void destroy_queues(const struct mailbox *mailbox)
{
	if (mailbox->qp)
		ibv_destroy_qp(mailbox->qp);
	if (mailbox->receives)
		ibv_destroy_cq(mailbox->receives);
	if (mailbox->sends)
		ibv_destroy_cq(mailbox->sends);
	if (mailbox->channel) {
		descriptor_disown(mailbox->channel->fd);
		ibv_destroy_comp_channel(mailbox->channel);
	}
}

static void *destroy_rest(void *argument)
{
	struct mailbox *mailbox = argument;

	neighbours_destroy(&mailbox->neighbours);
	adapter_free(mailbox->cm->port.adapter);
	free(mailbox);
	return NULL;
}

void mailbox_close(struct mailbox *mailbox)
{
	loop_watch_remove(loop_of(mailbox->cm), &mailbox->watch);
	loop_task_cancel(loop_of(mailbox->cm), &mailbox->task);
	destroy_queues(mailbox);
	outbox_drop_all(mailbox);
	if (mailbox->mr)
		ibv_dereg_mr(mailbox->mr);
	if (mailbox->memory)
		munmap(mailbox->memory, memory_size(mailbox));
	neighbours_close(&mailbox->neighbours, destroy_rest, mailbox);
}
