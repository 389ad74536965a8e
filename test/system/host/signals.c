/* The program's signals are its own, and however many come they break nothing. */
#define TOPIC "signals"
#include "test/system/host/traffic.h"

#include <signal.h>

static atomic_int caught;
static atomic_bool stops;
static pthread_t targets[1 + FLOWS];

static void count_signal(int number)
{
	(void)number;
	caught++;
}

static void *keep_signalling(void *unused)
{
	while (!stops) {
		for (int i = 0; i < COUNT_OF(targets); i++)
			pthread_kill(targets[i], SIGUSR1);
		usleep(100);
	}
	return unused;
}

/* The handler has no SA_RESTART, so the signals interrupt every system call that they can. */
CASE(storm_breaks_no_call)
{
	struct traffic *traffic = start_traffic();

	EXPECT(!sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = count_signal }, NULL));
	for (int i = 0; i < FLOWS; i++)
		targets[i] = traffic->flows[i].thread;
	targets[FLOWS] = pthread_self();
	pthread_t signaller = start_thread(keep_signalling, NULL);

	for (int round = 0; round < 10 || caught < 300; round++) {
		open_adapter();
		struct flow flow = make_flow(false);

		connect_pair(&flow.pair);
		make_round(&flow);
		disconnect_pair(&flow.pair);
		close_adapter(DAT_CLOSE_ABRUPT_FLAG);
		expect_traffic(traffic);
	}
	stops = true;
	join_thread(signaller);
	stop_traffic(traffic);
}

/* The signals are blocked only after the threads have started, so those do not inherit that. */
CASE(librarys_threads_take_none)
{
	const int numbers[] = { SIGHUP, SIGINT, SIGTERM, SIGALRM, SIGUSR1, SIGRTMIN };
	struct pair pair = connected_pair();
	sigset_t set;

	for (int i = 0; i < COUNT_OF(numbers); i++) {
		sigemptyset(&set);
		sigaddset(&set, numbers[i]);
		EXPECT(!pthread_sigmask(SIG_BLOCK, &set, NULL) && !kill(getpid(), numbers[i]));
		exchange(&pair);
		ck_assert_int_eq(sigtimedwait(&set, NULL, &(struct timespec){ 0 }), numbers[i]);
	}
}

/* ---- Being stopped and continued. Each wait is for something that does not come. ---- */

static void wait_in_vain(DAT_EVD_FLAGS flags, DAT_TIMEOUT timeout)
{
	DAT_EVENT event;
	DAT_COUNT more;

	FAILS(dat_evd_wait(make_evd(flags), timeout, 1, &event, &more), DAT_TIMEOUT_EXPIRED);
}

static void wait_for_completion(DAT_TIMEOUT timeout)
{
	wait_in_vain(DAT_EVD_DTO_FLAG, timeout);
}

static void wait_for_request(DAT_TIMEOUT timeout)
{
	wait_in_vain(DAT_EVD_CR_FLAG, timeout);
}

static void wait_for_trigger(DAT_TIMEOUT timeout)
{
	DAT_EVD_HANDLE evd;

	FAILS(dat_cno_wait(make_cno(), timeout, &evd), DAT_QUEUE_EMPTY);
}

static void wait_for_accept(DAT_TIMEOUT timeout)
{
	struct pair pair = make_pair();

	OK(connect_with(&pair.active, pair.listener.qual, timeout, 0, NULL));
	expect_end(&pair.active, DAT_CONNECTION_EVENT_TIMED_OUT);
}

static const struct {
	const char *name;
	void (*wait)(DAT_TIMEOUT timeout);
} timed_waits[] = {
	{ "dto_evd", wait_for_completion },
	{ "other_evd", wait_for_request },
	{ "cno", wait_for_trigger },
	{ "connect", wait_for_accept },
};

static pid_t stop_this_process(useconds_t after, useconds_t span)
{
	pid_t self = getpid(), child = fork();

	EXPECT(child >= 0);
	if (child)
		return child;
	usleep(after);
	int failed = kill(self, SIGSTOP);

	usleep(span);
	_exit(kill(self, SIGCONT) || failed);
}

TABLE_CASE(timeout_stays_a_deadline_across_a_stop, timed_waits)
{
	const DAT_TIMEOUT timeout = patience() / 10, stopped = timeout / 4 * 3;
	pid_t stopper = stop_this_process(timeout / 5, stopped);
	uint64_t started = now();

	timed_waits[row].wait(timeout);
	uint64_t elapsed = now() - started;

	expect_clean_exit(stopper);
	ck_assert_uint_ge(elapsed, timeout);
	ck_assert_uint_lt(elapsed, timeout + stopped / 3 * 2);
}

struct handling {
	void (*handlers[NSIG])(int);
	int blocked[NSIG];
};

static void read_handling(struct handling *handling)
{
	sigset_t mask;

	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action = { 0 };

		sigaction(number, NULL, &action);
		handling->handlers[number] = action.sa_handler;
		handling->blocked[number] = sigismember(&mask, number);
	}
}

BARE_CASE(handlers_and_mask_are_left_alone)
{
	struct handling before, after;

	read_handling(&before);
	open_adapter();
	struct pair pair = connected_pair();

	exchange(&pair);
	read_handling(&after);
	for (int number = 1; number < NSIG; number++)
		ck_assert_msg(before.handlers[number] == after.handlers[number] &&
				      before.blocked[number] == after.blocked[number],
			      "the handling of signal %d has changed", number);
}
