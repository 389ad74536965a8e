/* How every measure begins and ends. */
#include "tools/lib/options.h"
#include "tools/lib/pattern.h"
#include "tools/lib/progress.h"
#include "tools/measure/end.h"

#include <math.h>

static const double LONGEST_SILENCE = 2;

enum opening_word {
	OPENING_TERMS = 1,
	OPENING_OUT,
	OPENING_OUT_KEY,
	OPENING_IN,
	OPENING_IN_KEY,
	OPENING_TIMEOUT,
};

static uint64_t terms;

void require_topic(const struct note *note, enum topic topic)
{
	if (note->words[0] != topic)
		give_up("the peer is out of step");
}

static struct note opening(void)
{
	return (struct note){ { TOPIC_OPEN, terms, (uintptr_t)own.out.bytes, own.out.remote_key,
				(uintptr_t)own.in.bytes, own.in.remote_key,
				word_of(common_options.timeout) } };
}

static void read_opening(struct note note)
{
	const uint64_t *words = note.words;
	double timeout = fmin(common_options.timeout, number_of(words[OPENING_TIMEOUT]));

	require_topic(&note, TOPIC_OPEN);
	if (words[OPENING_TERMS] != terms)
		give_up("the peer is running another trial");
	own.peer_out = (struct target){ words[OPENING_OUT], words[OPENING_OUT_KEY] };
	own.peer_in = (struct target){ words[OPENING_IN], words[OPENING_IN_KEY] };
	own.longest_silence = fmin(timeout / 4, LONGEST_SILENCE);
}

void trial_begin(struct link *link, bool is_server, const struct trial *trial, uint32_t slots)
{
	if (!trial->size || trial->window > MAX_WINDOW)
		give_up("a trial needs a size, and a window of at most %d", MAX_WINDOW);
	if (own.link != link) {
		talk_hold(link, is_server);
		own.is_held_by_caller = false;
	}
	terms = (uint64_t)trial->size << 32 | trial->operation << 16 | trial->direction << 8 |
		trial->checks;
	progress_expect(trial->size, trial->operation == OPERATION_READ);
	own.out = memory_make(slots * trial->size);
	own.in = memory_make(slots * trial->size);
	pattern_fill_nonzero(own.out.bytes, own.out.size, trial->size);
	read_opening(is_server ? talk_hear() : talk_ask(opening()));
}

void trial_ready(void)
{
	send_note(opening());
}

void trial_end(struct note figures)
{
	require_topic(&figures, TOPIC_FIGURES);
	memory_free(&own.out);
	memory_free(&own.in);
	if (!own.is_server)
		talk_ask(figures);
	else if (own.is_held_by_caller)
		talk_answer(figures);
	else
		send_note(figures);
	progress_expect(0, false);
	if (!own.is_held_by_caller)
		talk_release();
}

void check_arrival(uint32_t size)
{
	if (memcmp(own.in.bytes, own.out.bytes, size) == 0)
		return;
	for (uint32_t at = 0; at < size; at++)
		if (own.in.bytes[at] != own.out.bytes[at])
			give_up(MEASURE_CORRUPT ": byte %u is 0x%02x, not 0x%02x", at,
				own.in.bytes[at], own.out.bytes[at]);
	give_up(MEASURE_CORRUPT ": it changed while it was being checked");
}
