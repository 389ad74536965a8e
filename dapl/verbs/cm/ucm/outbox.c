/* Sending. A message waits as a letter for its address handle, and then for room in the queue. */
#include <stdlib.h>

#include "dapl/verbs/cm/ucm/datagram.h"
#include "dapl/verbs/cm/ucm/mailbox.h"
#include "util/log.h"

enum {
	MOST_LETTERS = 16384,
	MOST_FOR_UNKNOWN_PATH = 1024, /* so that a dead host leaves room for the others */
	BATCH = 32,
};

struct letter {
	struct list link;
	struct neighbour *neighbour;
	uint32_t qp_number;
	uint32_t length;
	uint8_t bytes[MESSAGE_MOST];
};

static void discard(struct outbox *outbox, struct letter *letter)
{
	letter->neighbour->users--;
	outbox->letter_count--;
	list_remove(&letter->link);
	free(letter);
}

static void drop(struct mailbox *mailbox, struct list *letters)
{
	list_for_each(node, letters)
		discard(&mailbox->outbox, container_of(node, struct letter, link));
}

void outbox_drop_all(struct mailbox *mailbox)
{
	drop(mailbox, &mailbox->outbox.letters);
	list_for_each(node, &mailbox->neighbours.by_age)
		drop(mailbox, &container_of(node, struct neighbour, age_link)->waiters);
}

static void retire_oldest(struct outbox *outbox)
{
	outbox->in_flight[outbox->completed++ % SEND_DEPTH]->users--;
}

/* Soft-RoCE fails a send when the link is down. Its handle is then made again, when it can be. */
bool outbox_forget_posts(struct mailbox *mailbox)
{
	struct outbox *outbox = &mailbox->outbox;
	bool had_posts = outbox->completed != outbox->posted;

	while (outbox->completed != outbox->posted) {
		outbox->in_flight[outbox->completed % SEND_DEPTH]->expiry = 0;
		retire_oldest(outbox);
	}
	return had_posts;
}

static void reap(struct mailbox *mailbox)
{
	struct outbox *outbox = &mailbox->outbox;
	struct ibv_wc batch[BATCH];
	int count;

	do {
		count = ibv_poll_cq(mailbox->sends, BATCH, batch);
		for (int i = 0; i < count; i++)
			if (mailbox_check(mailbox, &batch[i]) &&
			    outbox->completed != outbox->posted)
				retire_oldest(outbox);
	} while (count == BATCH);
}

static void post(struct mailbox *mailbox, const struct letter *letter)
{
	uint32_t slot = mailbox->outbox.posted % SEND_DEPTH;
	uint8_t *bytes = mailbox->memory->outgoing[slot];
	struct ibv_sge segment = { (uintptr_t)bytes, letter->length, mailbox->mr->lkey };
	struct ibv_send_wr *refused;
	struct ibv_send_wr work = {
		.wr_id = mailbox_request_id(mailbox, slot),
		.sg_list = &segment,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.ud = { letter->neighbour->handle, letter->qp_number, DATAGRAM_KEY },
	};

	memcpy(bytes, letter->bytes, letter->length);
	/* The device may have taken it all the same, so its slot is used in either case. */
	if (ibv_post_send(mailbox->qp, &work, &refused))
		mailbox_fail(mailbox);
	letter->neighbour->users++;
	mailbox->outbox.in_flight[slot] = letter->neighbour;
	mailbox->outbox.posted++;
}

static void post_letters(struct mailbox *mailbox)
{
	struct outbox *outbox = &mailbox->outbox;

	reap(mailbox);
	while (!list_is_empty(&outbox->letters) && !mailbox->has_failed &&
	       outbox->posted - outbox->completed < SEND_DEPTH) {
		struct letter *letter =
			container_of(list_take_first(&outbox->letters), struct letter, link);

		post(mailbox, letter);
		discard(outbox, letter);
	}
}

/* A send's completion wakes the loop only if something waits for it. */
void outbox_flush(struct mailbox *mailbox)
{
	post_letters(mailbox);
	if (list_is_empty(&mailbox->outbox.letters))
		return;
	ibv_req_notify_cq(mailbox->sends, 0);
	post_letters(mailbox);
}

static void collect(struct mailbox *mailbox, struct neighbour *neighbour)
{
	list_for_each(node, &neighbour->waiters) {
		list_remove(node);
		list_append(&mailbox->outbox.letters, node);
	}
	outbox_flush(mailbox);
}

void outbox_settle(struct neighbour *neighbour)
{
	struct mailbox *mailbox = container_of(neighbour->neighbours, struct mailbox, neighbours);

	if (neighbour->handle)
		collect(mailbox, neighbour);
	else
		drop(mailbox, &neighbour->waiters);
	if (neighbour->error)
		exchanges_lose_path(mailbox->cm, &neighbour->path, neighbour->error);
}

static bool can_take_letter(const struct outbox *outbox, const struct neighbour *neighbour)
{
	if (!neighbour || outbox->letter_count == MOST_LETTERS)
		return false;
	return neighbour->handle ||
	       (neighbour->is_pending && neighbour->users < MOST_FOR_UNKNOWN_PATH);
}

void mailbox_send(struct mailbox *mailbox, const struct correspondent *to,
		  const struct message *message)
{
	struct outbox *outbox = &mailbox->outbox;

	reap(mailbox); /* so that an old neighbour can be seen to be idle */
	struct neighbour *neighbour = neighbour_open(&mailbox->neighbours, &to->path);
	struct letter *letter = can_take_letter(outbox, neighbour) ? malloc(sizeof(*letter)) : NULL;

	log_line(LOG_CM, "%s: %s operation %u for port %u of queue pair %u",
		 mailbox->cm->port.adapter->name, letter ? "sending" : "cannot send",
		 message->operation, message->target_port, to->qp_number);
	if (!letter)
		return;
	letter->neighbour = neighbour;
	letter->qp_number = to->qp_number;
	letter->length = (uint32_t)datagram_write(message, letter->bytes);
	neighbour->users++;
	outbox->letter_count++;
	list_append(&neighbour->waiters, &letter->link);
	if (neighbour->handle)
		collect(mailbox, neighbour);
}

int mailbox_path_error(struct mailbox *mailbox, const struct path *path)
{
	const struct neighbour *neighbour = neighbour_look_up(&mailbox->neighbours, path);

	if (!neighbour)
		return 0;
	return neighbour->handle && !neighbour->error ? 0 : neighbour_status(neighbour);
}

bool mailbox_is_busy(struct mailbox *mailbox)
{
	const struct outbox *outbox = &mailbox->outbox;

	if (mailbox->cm->port.adapter->failure)
		return false;
	if (outbox->posted != outbox->completed)
		ibv_req_notify_cq(mailbox->sends, 0);
	outbox_flush(mailbox);
	return outbox->letter_count || mailbox->neighbours.threads ||
	       outbox->posted != outbox->completed;
}
