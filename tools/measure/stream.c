/*
 * Bandwidth and message rate. A stream goes in batches, which the client sizes by how long the
 * last one took. So a slow link is never given much more than it can carry in the time, and an end
 * that sees nothing of the writes or reads still hears from its peer.
 */
#include "tools/measure/batch.h"
#include "tools/measure/end.h"

#include <math.h>
#include <sys/param.h>

enum {
	/* With checks, each message of a batch has a place of its own. */
	CHECKED_BYTES = 4 << 20,
	CHECKED_MESSAGES = 4096,
	/* The first batch of a trial that has a count. */
	FIRST_BYTES = 128 << 10,
	FIRST_MESSAGES = 4096,
};

/* The shares of a timed trial in which it only finds the pace, and that it may leave unused. */
static const double PROBING = 1.0 / 16, UNUSED = 0.1;
/* A shaper lets the first bytes through at full speed, which flatters a batch shorter than this. */
static const double FLATTERED_SECONDS = 1;

struct tally {
	uint64_t count;
	struct batch_times times;
};

static uint32_t messages_in(uint32_t bytes, uint32_t size, uint32_t most)
{
	return MAX(1, MIN(bytes / MAX(size, 1), most));
}

static uint32_t slots_for(const struct trial *trial)
{
	return trial->checks ? messages_in(CHECKED_BYTES, trial->size, CHECKED_MESSAGES) : 1;
}

static uint64_t largest_batch(const struct trial *trial)
{
	return trial->checks ? slots_for(trial) : UINT32_MAX;
}

/* It grows by steps, because the last one may have been flattered. */
static uint64_t next_batch(uint64_t count, double took, double seconds, double growth)
{
	return (uint64_t)fmax(1, (double)count * fmin(growth, seconds / took));
}

/* Ends at the count or after the seconds. *pace is the size of the next batch. */
static struct tally flow(const struct trial *trial, uint64_t count, double seconds, uint64_t *pace)
{
	struct tally tally = { 0 };
	double began = clock_now(), spent = 0;

	for (uint64_t done = 0; done < count && (!tally.count || spent < (1 - UNUSED) * seconds);) {
		uint64_t batch = MIN(MIN(*pace, count - done), largest_batch(trial));
		struct batch_times times = batch_lead(trial, batch);
		double took = clock_now() - began - spent;
		bool is_flattered = !done && took < FLATTERED_SECONDS;

		spent += took;
		done += batch;

		bool probes = isfinite(seconds) && (is_flattered || spent < PROBING * seconds);

		*pace = next_batch(batch, took, fmin(seconds - spent, own.longest_silence),
				   probes ? 2 : 4);
		if (probes)
			continue;
		tally.count += batch;
		tally.times.to_server += times.to_server;
		tally.times.to_client += times.to_client;
	}
	return tally;
}

static struct note lead(const struct trial *trial)
{
	uint64_t pace = trial->count ? messages_in(FIRST_BYTES, trial->size, FIRST_MESSAGES) : 1;
	uint64_t first = pace;
	double seconds = trial->count ? INFINITY : fmax(trial->seconds, 0);

	flow(trial, trial->warm_up, seconds / 5, &pace);
	pace = MAX(pace, first);

	struct tally tally = flow(trial, trial->count ? trial->count : UINT64_MAX, seconds, &pace);

	return (struct note){ { TOPIC_FIGURES, tally.count, word_of(tally.times.to_server),
				word_of(tally.times.to_client) } };
}

static struct note serve(const struct trial *trial)
{
	struct note note;

	expect_note();
	trial_ready();
	while ((note = talk_hear()).words[0] == TOPIC_BATCH) {
		if (!note.words[1] || note.words[1] > largest_batch(trial))
			give_up("the peer asked for a batch of %ju", (uintmax_t)note.words[1]);
		batch_serve(trial, note.words[1]);
	}
	return note;
}

static struct flow flow_of(uint64_t count, double seconds, uint32_t size)
{
	if (!(seconds > 0))
		return (struct flow){ 0 };

	double rate = (double)count / seconds;

	return (struct flow){ count, seconds, rate, rate * size / 1e6 };
}

struct stream measure_stream(struct link *link, bool is_server, const struct trial *trial)
{
	trial_begin(link, is_server, trial, slots_for(trial));

	struct note figures = is_server ? serve(trial) : lead(trial);
	const uint64_t *words = figures.words;

	trial_end(figures);
	return (struct stream){ flow_of(words[1], number_of(words[2]), trial->size),
				flow_of(words[1], number_of(words[3]), trial->size) };
}
