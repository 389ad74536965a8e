#include "tools/lib/progress.h"
#include "tools/measure/end.h"

#include <endian.h>

/* As it is sent. The sum tells damage from a peer that is out of step. */
struct sealed_note {
	uint64_t words[NOTE_WORDS];
	uint64_t sum;
};

static const double NUDGE_AFTER = 0.5;

struct end own;

static struct memory part_of_notes(size_t index, uint32_t size)
{
	struct memory part = own.notes;

	part.bytes += index * sizeof(struct sealed_note);
	part.size = size;
	return part;
}

void talk_hold(struct link *link, bool is_server)
{
	own = (struct end){ .link = link, .is_server = is_server, .is_held_by_caller = true };
	own.notes = memory_make(3 * sizeof(struct sealed_note));
	own.note_out = part_of_notes(0, sizeof(struct sealed_note));
	own.note_in = part_of_notes(1, sizeof(struct sealed_note));
	own.signal = part_of_notes(2, 1);
	waiting.link = link;
	if (is_server)
		expect_note();
}

void talk_release(void)
{
	own.link = waiting.link = NULL;
	waiting.extra_seconds = 0;
	progress_expect(0, false);
	memory_free(&own.out);
	memory_free(&own.in);
	memory_free(&own.notes);
}

static uint64_t sum_of(const struct note *note)
{
	uint64_t sum = 1;

	for (int i = 0; i < NOTE_WORDS; i++)
		sum = (sum + note->words[i]) * 0x9e3779b97f4a7c15U;
	return sum;
}

void expect_note(void)
{
	stack_post_receive(own.link, &own.note_in);
}

void send_note(struct note note)
{
	struct sealed_note sealed = { .sum = htobe64(sum_of(&note)) };

	check_interruption();
	for (int i = 0; i < NOTE_WORDS; i++)
		sealed.words[i] = htobe64(note.words[i]);
	memcpy(own.note_out.bytes, &sealed, sizeof(sealed));
	send_message(&own.note_out);
	reap_requests();
}

struct note take_note(void)
{
	struct sealed_note sealed;
	struct note note;

	take_message();
	memcpy(&sealed, own.note_in.bytes, sizeof(sealed));
	for (int i = 0; i < NOTE_WORDS; i++)
		note.words[i] = be64toh(sealed.words[i]);
	if (be64toh(sealed.sum) != sum_of(&note))
		give_up(MEASURE_CORRUPT ": a control message has the wrong checksum");
	return note;
}

struct note talk_ask(struct note question)
{
	expect_note();
	send_note(question);
	return take_note();
}

struct note talk_hear(void)
{
	return take_note();
}

void talk_answer(struct note answer)
{
	expect_note();
	send_note(answer);
	if (own.expects_nudge)
		take_message();
	own.expects_nudge = false;
}

void talk_expect_nudge(void)
{
	stack_post_receive(own.link, &own.signal);
	own.expects_nudge = true;
}

struct note talk_ask_and_nudge(struct note question)
{
	expect_note();
	send_note(question);
	for (double end = clock_now() + NUDGE_AFTER; !own.arrived && clock_now() < end;)
		own.arrived += stack_wait(0) == RECEIVED;
	send_message(&own.signal);
	reap_requests();
	return take_note();
}
