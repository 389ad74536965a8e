/*
 * Both ends know the count, so they post exactly the receives that will be used. The end that
 * gets the data times it, from before it tells the other to begin.
 *
 * No send may find its receiver not ready. One way, the receiver sends a credit each time that it
 * has replaced CREDIT receives. Both ways, neither end gets more than half of MAX_RECEIVES ahead of
 * what it has received, so the data serves as credit. Writes are followed by one send.
 */
#include "tools/measure/batch.h"

#include "tools/measure/end.h"

#include <sys/param.h>

enum {
	CREDIT = MAX_RECEIVES - MAX_WINDOW, /* few, because each costs a packet and its ack */
	CREDITS_AHEAD = 8,
};

enum pacing {
	UNPACED,
	GIVES_CREDIT,
	TAKES_CREDIT,
	IN_STEP,
};

struct batch {
	const struct trial *trial;
	uint64_t count;
	uint32_t window;
	uint32_t stride; /* between the places of messages; 0 if all share one */
	bool takes;      /* the data */
	enum pacing pacing;
	uint64_t requests, posted;
	uint64_t messages, receives, taken; /* that are to come; posted for them; and come */
	double began, seconds;
};

/* The client's note at the end needs a receive too. */
static uint64_t credits_for(uint64_t count)
{
	return count < MAX_RECEIVES ? 0 : (count - MAX_RECEIVES) / CREDIT + 1;
}

static void plan_sends(struct batch *batch, bool gives)
{
	uint64_t credits = credits_for(batch->count);

	batch->requests = gives ? batch->count : credits;
	batch->messages = batch->takes ? batch->count : credits;
	if (gives && batch->takes)
		batch->pacing = IN_STEP;
	else
		batch->pacing = gives ? TAKES_CREDIT : GIVES_CREDIT;
}

static struct batch plan(const struct trial *trial, uint64_t count)
{
	enum direction inward = own.is_server ? TO_SERVER : TO_CLIENT;
	bool gives = trial->direction != inward;
	struct batch batch = { .trial = trial,
			       .count = count,
			       .window = trial->window ? trial->window : USUAL_WINDOW,
			       .stride = trial->checks ? trial->size : 0,
			       .takes = !gives || trial->direction == BOTH_WAYS };

	if (trial->operation == OPERATION_SEND) {
		plan_sends(&batch, gives);
	} else if (trial->operation == OPERATION_WRITE) {
		batch.requests = gives ? count + 1 : 0;
		batch.messages = batch.takes;
	} else {
		batch.requests = batch.takes ? count : 0;
	}
	return batch;
}

static struct memory place_in(const struct memory *buffer, const struct batch *batch,
			      uint64_t index)
{
	struct memory place = *buffer;

	place.bytes += index * batch->stride;
	place.size = batch->trial->size;
	return place;
}

static void post_receives(struct batch *batch)
{
	bool are_data = batch->pacing == GIVES_CREDIT || batch->pacing == IN_STEP;
	uint64_t limit = batch->taken + (are_data ? MAX_RECEIVES : CREDITS_AHEAD);

	for (; batch->receives < MIN(limit, batch->messages); batch->receives++) {
		struct memory place =
			are_data ? place_in(&own.in, batch, batch->receives) : own.signal;

		stack_post_receive(own.link, &place);
	}
	if (own.is_server && batch->receives == batch->messages && batch->receives < limit) {
		expect_note();
		batch->receives++;
	}
}

/* How many of its requests this end may have posted by now. */
static uint64_t allowance(const struct batch *batch)
{
	switch (batch->pacing) {
	case GIVES_CREDIT:
		return MIN(batch->requests, batch->taken / CREDIT);
	case TAKES_CREDIT:
		return MIN(batch->requests, MAX_RECEIVES + batch->taken * CREDIT);
	case IN_STEP:
		return MIN(batch->requests, batch->taken + MAX_RECEIVES / 2);
	default:
		return batch->requests;
	}
}

static void post_request(const struct batch *batch)
{
	enum operation operation = batch->trial->operation;
	bool reads = operation == OPERATION_READ;
	struct memory local = place_in(reads ? &own.in : &own.out, batch, batch->posted);
	struct target remote = reads ? own.peer_out : own.peer_in;

	remote.address += batch->posted * batch->stride;
	if (batch->pacing == GIVES_CREDIT || batch->posted == batch->count)
		stack_send(own.link, &own.signal);
	else if (operation == OPERATION_SEND)
		stack_send(own.link, &local);
	else if (reads)
		stack_read(own.link, &local, &remote);
	else
		stack_write(own.link, &local, &remote);
}

static void take_arrivals(struct batch *batch)
{
	uint64_t fresh = MIN(own.arrived, batch->messages - batch->taken);

	if (!fresh)
		return;
	own.arrived -= fresh;
	batch->taken += fresh;
	if (batch->takes && batch->taken == batch->messages)
		batch->seconds = clock_now() - batch->began;
	post_receives(batch);
}

static void run(struct batch *batch)
{
	if (batch->trial->operation == OPERATION_READ)
		batch->began = clock_now();
	for (;; reap()) {
		if (own.arrived)
			take_arrivals(batch);
		for (uint64_t allowed = allowance(batch);
		     batch->posted < allowed && own.in_flight < batch->window; batch->posted++) {
			post_request(batch);
			own.in_flight++;
		}
		if (!own.in_flight && batch->posted == batch->requests &&
		    batch->taken == batch->messages)
			break;
	}
	if (batch->takes && batch->trial->operation == OPERATION_READ)
		batch->seconds = clock_now() - batch->began;
}

/* Wiping it makes data that is missing from the next batch show. */
static void check(const struct batch *batch)
{
	uint32_t size = (uint32_t)batch->count * batch->stride;

	if (!batch->takes)
		return;
	check_arrival(size);
	memset(own.in.bytes, 0, size);
}

struct batch_times batch_lead(const struct trial *trial, uint64_t count)
{
	struct batch batch = plan(trial, count);

	expect_note();
	post_receives(&batch);
	batch.began = clock_now();
	send_note((struct note){ { TOPIC_BATCH, count } });
	take_note();
	run(&batch);

	struct note answer = talk_ask((struct note){ { TOPIC_BATCH_END } });

	check(&batch);
	return (struct batch_times){ number_of(answer.words[1]), batch.seconds };
}

void batch_serve(const struct trial *trial, uint64_t count)
{
	struct batch batch = plan(trial, count);

	post_receives(&batch);
	batch.began = clock_now();
	send_note((struct note){ { TOPIC_BATCH } });
	run(&batch);

	struct note question = talk_hear();

	require_topic(&question, TOPIC_BATCH_END);
	check(&batch);
	talk_answer((struct note){ { TOPIC_BATCH_END, word_of(batch.seconds) } });
}
