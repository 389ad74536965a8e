/*
 * One operation at a time. Sends and writes go there and back, and their last byte is a flag: it
 * differs from trip to trip, and the client sets a bit in it when only one more trip will follow.
 * That notice lets each end keep two receives posted, and yet end with none.
 */
#include "tools/lib/pattern.h"
#include "tools/measure/end.h"
#include "tools/measure/histogram.h"

#include <sys/param.h>

enum {
	ONE_MORE = 0x80,
	RECEIVES_AHEAD = 2, /* so that replacing one need not come before the answer */
	SELDOM = 16,        /* trips between clocks: an emulated host's clock is slow to read */
};

struct rally {
	const struct trial *trial;
	uint64_t trip, trips; /* the current one, from 0; and how many there will be */
	uint64_t receives;    /* posted so far */
	uint8_t last_flag;
};

/* The client's view of the time. */
struct watch {
	struct histogram samples;
	bool is_warm, is_late;
	double lap_began, phase_began, last_spoke;
	uint64_t lap_trips;
};

static uint8_t flag_of(uint64_t trip)
{
	return (uint8_t)(trip % 2 + 1);
}

/* At the server, the receive for the client's next note follows the last of these. */
static void post_receives(struct rally *rally, uint64_t taken)
{
	uint64_t messages = rally->trial->operation == OPERATION_SEND ? rally->trips : 0;

	for (; rally->receives < MIN(messages, taken + RECEIVES_AHEAD); rally->receives++)
		stack_post_receive(own.link, &own.in);
	if (own.is_server && rally->receives == messages) {
		expect_note();
		rally->receives++;
	}
}

static void strike(const struct rally *rally, uint8_t flag)
{
	own.out.bytes[own.out.size - 1] = flag;
	if (rally->trial->operation == OPERATION_SEND) {
		send_message(&own.out);
		return;
	}
	stack_write(own.link, &own.out, &own.peer_in);
	own.in_flight++;
	if (!rally->trial->reaps_late)
		reap_requests();
}

static uint8_t await_stroke(struct rally *rally)
{
	const uint8_t *flag = &own.in.bytes[own.in.size - 1];

	if (rally->trial->operation == OPERATION_SEND)
		take_message();
	else
		next_value(flag, rally->last_flag);
	rally->last_flag = *flag;
	reap_requests();
	if ((rally->last_flag & ~ONE_MORE) != flag_of(rally->trip))
		give_up(MEASURE_CORRUPT ": byte %u is 0x%02x, not 0x%02x", own.in.size - 1,
			rally->last_flag, flag_of(rally->trip));
	return rally->last_flag;
}

static void fill_for_trip(const struct rally *rally)
{
	pattern_fill(own.out.bytes, 0, own.out.size - 1, rally->trip);
}

static void return_strokes(struct rally *rally)
{
	for (; rally->trip < rally->trips; rally->trip++) {
		uint8_t flag = await_stroke(rally);

		if (flag & ONE_MORE)
			rally->trips = MIN(rally->trips, rally->trip + 2);
		if (rally->trial->checks) {
			fill_for_trip(rally);
			check_arrival(own.in.size - 1);
		}
		strike(rally, flag);
		post_receives(rally, rally->trip + 1);
		check_interruption();
	}
	reap_requests();
}

static struct note serve(struct rally *rally)
{
	struct note note;

	post_receives(rally, 0);
	trial_ready();
	if (rally->trial->operation != OPERATION_READ)
		return_strokes(rally);
	while ((note = talk_hear()).words[0] == TOPIC_STILL_HERE)
		talk_answer(note);
	return note;
}

static void round_trip(struct rally *rally, bool is_late)
{
	if (is_late)
		rally->trips = MIN(rally->trips, rally->trip + 2);
	if (rally->trial->checks)
		fill_for_trip(rally);
	strike(rally, flag_of(rally->trip) | (is_late ? ONE_MORE : 0));
	post_receives(rally, rally->trip);
	await_stroke(rally);
	if (rally->trial->checks)
		check_arrival(own.in.size - 1);
}

static void read_once(struct rally *rally, bool is_late)
{
	if (is_late)
		rally->trips = rally->trip + 1;
	stack_read(own.link, &own.in, &own.peer_out);
	own.in_flight++;
	reap_requests();
	if (rally->trial->checks) {
		check_arrival(own.in.size);
		memset(own.in.bytes, 0, own.in.size);
	}
}

/* Takes the time of the trips since the last lap, and decides what the next ones are for. */
static void end_lap(struct watch *watch, const struct rally *rally)
{
	const struct trial *trial = rally->trial;
	double now = clock_now(), spent = now - watch->phase_began;
	double each = (now - watch->lap_began) / (double)watch->lap_trips;
	double legs = trial->operation == OPERATION_READ ? 1 : 2;

	if (watch->is_warm) {
		histogram_add(&watch->samples, each * MICROSECONDS / legs, watch->lap_trips);
		watch->is_late |= !trial->count && spent + legs * each >= trial->seconds;
	} else if (rally->trip >= trial->warm_up || (!trial->count && spent > trial->seconds / 5)) {
		watch->is_warm = true;
		watch->is_late = !trial->count && legs * each >= trial->seconds;
		watch->phase_began = now;
	}
	watch->lap_began = now;
	watch->lap_trips = 0;
}

/* The server sees nothing of reads, and must not take them for silence. */
static void show_life(struct watch *watch, const struct trial *trial)
{
	if (trial->operation == OPERATION_READ)
		talk_ask((struct note){ { TOPIC_STILL_HERE } });
	watch->last_spoke = watch->lap_began = clock_now();
}

static struct note lead(struct rally *rally)
{
	const struct trial *trial = rally->trial;
	struct watch watch = { .is_warm = !trial->warm_up };

	post_receives(rally, 0);
	watch.lap_began = watch.phase_began = watch.last_spoke = clock_now();
	while (rally->trip < rally->trips) {
		if (trial->operation == OPERATION_READ)
			read_once(rally, watch.is_late);
		else
			round_trip(rally, watch.is_late);
		rally->trip++;
		if (++watch.lap_trips < SELDOM && trial->mean_only && rally->trip < rally->trips)
			continue;
		end_lap(&watch, rally);
		check_interruption();
		if (watch.lap_began - watch.last_spoke > own.longest_silence)
			show_life(&watch, trial);
	}

	struct latency all = histogram_summary(&watch.samples);

	return (struct note){ { TOPIC_FIGURES, all.count, word_of(all.min), word_of(all.mean),
				word_of(all.median), word_of(all.p99), word_of(all.max) } };
}

struct latency measure_latency(struct link *link, bool is_server, const struct trial *trial)
{
	struct rally rally = { .trial = trial,
			       .trips = trial->count ? trial->warm_up + trial->count : INT64_MAX };

	trial_begin(link, is_server, trial, 1);

	struct note figures = is_server ? serve(&rally) : lead(&rally);
	const uint64_t *words = figures.words;

	trial_end(figures);
	return (struct latency){ words[1],
				 number_of(words[2]),
				 number_of(words[3]),
				 number_of(words[4]),
				 number_of(words[5]),
				 number_of(words[6]) };
}
