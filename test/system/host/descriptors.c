/* Descriptors of any number: past what select() can take, and 0. */
#define TOPIC "descriptors"
#include "test/system/host/traffic.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/select.h>

enum {
	SPARE = 256
};

static void use_every_kind(void)
{
	struct traffic *traffic = start_traffic();
	struct pair pair = connected_pair();
	struct waiter *waiter = start_evd_waiter(pair.active.recv, 1);
	struct buffer buffer = make_buffer(PAGE);
	struct pollfd trigger = { .events = POLLIN };
	DAT_CNO_HANDLE cno;

	OK(dat_cno_fd_create(adapter.ia, &trigger.fd, &cno));
	OK(dat_evd_modify_cno(pair.passive.request, cno));
	OK(post_recv(&pair.active, buffer_segment(&buffer, 0, 1), 1));
	OK(post_send(&pair.passive, buffer_segment(&buffer, 1, 1), 1));
	OK(finish_waiter(waiter));
	ck_assert_int_eq(poll(&trigger, 1, (int)(patience() / MILLISECOND)), 1);
	disconnect_pair(&pair);
	stop_traffic(traffic);
}

BARE_CASE(all_are_above_1024)
{
	struct rlimit limit;

	EXPECT(!getrlimit(RLIMIT_NOFILE, &limit));
	if (limit.rlim_max < FD_SETSIZE + SPARE)
		skip_case("the hard limit on descriptors is too low");
	limit.rlim_cur = limit.rlim_max;
	EXPECT(!setrlimit(RLIMIT_NOFILE, &limit));
	for (int fd = 0; fd < FD_SETSIZE;) {
		fd = open("/dev/null", O_RDONLY);
		EXPECT(fd >= 0);
	}
	open_adapter();
	use_every_kind();
}

/* A daemon may have closed its input. */
BARE_CASE(zero_is_one_like_any_other)
{
	close(STDIN_FILENO);
	open_adapter();
	EXPECT(fcntl(STDIN_FILENO, F_GETFD) == FD_CLOEXEC);
	use_every_kind();
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	EXPECT(fcntl(STDIN_FILENO, F_GETFD) < 0);
}
