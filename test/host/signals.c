/* The program's signals are its own, and however many come they break nothing. */
#define TOPIC "signals"
#include "test/host/traffic.h"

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

/* The handler has no SA_RESTART, so each system call that can be interrupted is. */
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
