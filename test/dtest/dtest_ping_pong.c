/*
 * dtest -W and -D: the client and the server write in turn. The last byte of each write is the
 * round number, and its target spins on that byte.
 */
#include "test/dtest/dtest.h"

#include "tools/lib/pattern.h"
#include "tools/lib/progress.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"
#include "tools/lib/timing.h"

#include <string.h>
#include <unistd.h>

static struct link *const connection = &dtest.link;

/* A sweep tries each of its steps with the sizes on either side. */
struct sweep {
	size_t step;
	int offset; /* -1, 0 or 1 */
};

static size_t step_after(size_t step)
{
	if (options.increment)
		return step + options.increment <= options.size ? step + options.increment : 0;
	if (step == 0)
		return 1;
	return step < options.size ? 2 * step : 0;
}

/* Starts from all zeros, and returns 0 after the last size. */
static size_t next_size(struct sweep *sweep)
{
	if (!options.sweep)
		return sweep->step++ == 0 ? options.size : 0;
	if (sweep->offset < 0 ||
	    (sweep->offset == 0 && sweep->step > 1 && sweep->step < options.size)) {
		sweep->offset++;
	} else {
		sweep->step = step_after(sweep->step);
		sweep->offset = sweep->step > 4 ? -1 : 0;
	}
	return sweep->step + sweep->offset;
}

size_t ping_pong_largest_size(void)
{
	size_t power = 1;

	if (!options.sweep || options.increment)
		return options.size;
	while (power < options.size)
		power *= 2;
	return power;
}

struct watch {
	const uint8_t *byte;
	uint8_t before;
	bool failed;
};

/* We poll for completions as we spin, since some providers make progress only inside calls. */
static bool byte_has_changed(void *argument)
{
	struct watch *watch = argument;
	DAT_EVENT event;

	if (__atomic_load_n(watch->byte, __ATOMIC_ACQUIRE) != watch->before)
		return true;

	int found = wait_briefly(connection->evds.request, 0, &event);

	connection->unreaped -= found > 0;
	watch->failed = found < 0 || (found && !check_completion(&event, "a write to complete"));
	return watch->failed;
}

static bool await_write(size_t size, uint64_t round)
{
	struct watch watch = { .byte = dtest.in.bytes + size - 1, .before = (uint8_t)(round - 1) };

	if (!wait_until(&connection->waiter, byte_has_changed, &watch, "the peer's write") ||
	    watch.failed)
		return false;
	return *watch.byte == (uint8_t)round ||
	       fail("the peer's write is corrupt, or the peer has other options: byte %zu is "
		    "0x%02x, not 0x%02x",
		    size - 1, *watch.byte, (uint8_t)round);
}

static bool write_round(size_t size, uint64_t round)
{
	dtest.out.bytes[size - 1] = (uint8_t)round;
	return post_write(size, round);
}

static void fill_for_round(size_t size, uint64_t round)
{
	static const uint8_t constants[] = { 0x00, 0xff, 0x55, 0xaa };
	size_t turn = (round - 1) % (sizeof(constants) + 1);

	if (turn < sizeof(constants))
		memset(dtest.out.bytes, constants[turn], size);
	else
		pattern_fill(dtest.out.bytes, 0, size, round);
}

/* The watched byte may hold data of an earlier size, so it is cleared before the peer writes. */
static bool client_round(size_t size, uint64_t round)
{
	if (round == 1)
		dtest.in.bytes[size - 1] = 0;
	if (options.check_data)
		fill_for_round(size, round);
	return write_round(size, round) && await_write(size, round) &&
	       (!options.check_data ||
		pattern_check_copy("the echoed data", dtest.in.bytes, dtest.out.bytes, size));
}

static bool server_round(size_t size, uint64_t round, size_t following_size)
{
	if (!await_write(size, round))
		return false;
	if (options.check_data)
		memcpy(dtest.out.bytes, dtest.in.bytes, size);
	if (round == options.writes && following_size)
		dtest.in.bytes[following_size - 1] = 0;
	return write_round(size, round);
}

static bool play(size_t size, size_t following_size)
{
	double began = clock_now();

	report_step("RDMA write ping-pong of %zu bytes", size);
	progress_expect(size, false);
	for (uint64_t round = 1; round <= options.writes; round++)
		if (!(session.server ? server_round(size, round, following_size)
				     : client_round(size, round)))
			return false;

	double total_us = (clock_now() - began) * MICROSECONDS;
	double latency_us = total_us / link_crossings(options.writes);
	double rate = (double)size / latency_us;

	say("%d: RDMA write PingPong: (%ju x %zu) Total %.2f us: latency %.2f us, BW %.2f MB/s",
	    getpid(), (uintmax_t)options.writes, size, total_us, latency_us, rate);
	RESULTS_FIGURE("rdma_write_ping_pong", { "count", options.writes }, { "bytes", size },
		       { "total_us", total_us }, { "latency_us", latency_us },
		       { "mb_per_s", rate });
	return true;
}

bool ping_pong_phase(void)
{
	struct sweep sweep = { 0 };

	say("\n %d RDMA WRITE PINGPONG %s DATA CHECK\n", getpid(),
	    options.check_data ? "with" : "without");
	for (size_t size = next_size(&sweep), following; size; size = following) {
		following = next_size(&sweep);
		if (!play(size, following))
			return false;
	}
	return true;
}
