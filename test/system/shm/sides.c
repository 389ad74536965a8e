#include "test/system/shm/sides.h"

#include <endian.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define SEGMENT_NAME "/memfd:dapl-ng (deleted)"

struct side *caller, *callee, *me, *other;
static size_t buffer_size;

/* ---- The processes ---- */

static _Noreturn void obey(int channel)
{
	deed_fn *deed;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_PTRACER, getppid()); /* Yama then lets the sides read each other */
	while (read(channel, (void *)&deed, sizeof(deed)) == sizeof(deed)) {
		deed();
		ck_assert_int_eq(write(channel, "", 1), 1);
	}
	_exit(EXIT_FAILURE);
}

static void start_side(struct side *side)
{
	int channel[2];

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, channel), 0);
	pid_t pid = fork();

	close(channel[pid != 0]);
	if (!pid) {
		me = side;
		other = side == caller ? callee : caller;
		obey(channel[1]);
	}
	ck_assert_int_gt(pid, 0);
	side->process = (struct peer){ pid, channel[0] };
}

void start_sides(size_t size)
{
	unsetenv("DAPL_TCP_SHM");
	buffer_size = size;
	caller = map_shared_memory(2 * sizeof(*caller));
	callee = caller + 1;
	start_side(caller);
	start_side(callee);
}

void ask(const struct side *side, deed_fn *deed)
{
	ck_assert_int_eq(send(side->process.channel, (void *)&deed, sizeof(deed), MSG_NOSIGNAL),
			 sizeof(deed));
}

void await_deed(const struct side *side)
{
	ck_assert_msg(read(side->process.channel, &(char){ 0 }, 1) == 1, "the %s died",
		      side == caller ? "caller" : "callee");
}

void on(const struct side *side, deed_fn *deed)
{
	if (!deed)
		return;
	ask(side, deed);
	await_deed(side);
}

void on_both(deed_fn *deed)
{
	ask(caller, deed);
	on(callee, deed);
	await_deed(caller);
}

static void open_side(void)
{
	open_adapter();
	me->address = copy_own_address();
	me->listener = make_listener();
	me->end = make_end();
	me->buffer = make_buffer(buffer_size);
}

void open_sides(void)
{
	on_both(open_side);
}

static void call(void)
{
	start_connect_to(&me->end, &other->address, other->listener.qual);
}

static void answer(void)
{
	OK(dat_cr_accept(next_request(&me->listener), me->end.ep, 0, NULL));
}

static void expect_connected(void)
{
	expect_connection(&me->end, DAT_CONNECTION_EVENT_ESTABLISHED);
	expect_empty(me->listener.evd); /* a second attempt must not show */
}

static void expect_shm(void)
{
	expect_path(&me->end, "shm");
	ck_assert_int_eq(count_segments(), 1);
}

static void expect_tcp(void)
{
	expect_path(&me->end, "tcp");
}

void connect_sides(const char *path)
{
	on(caller, call);
	on(callee, answer);
	on_both(expect_connected);
	on_both(strcmp(path, "shm") == 0 ? expect_shm : expect_tcp);
}

void join_sides(size_t size)
{
	start_sides(size);
	open_sides();
	connect_sides("shm");
}

static void leave(void)
{
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	ck_assert_int_eq(count_segments(), 0);
	exit(EXIT_SUCCESS);
}

void dismiss(const struct side *side)
{
	ask(side, leave);
	expect_clean_exit(side->process.pid);
}

void dismiss_both(void)
{
	dismiss(caller);
	dismiss(callee);
}

/* ---- Transfers ---- */

void fill(void)
{
	fill_pattern(me->buffer.bytes, buffer_size, 1);
}

void clear(void)
{
	memset(me->buffer.bytes, 0, buffer_size);
}

void expect_filled(void)
{
	expect_pattern(me->buffer.bytes, buffer_size, 1);
}

void expect_clear(void)
{
	expect_zeros(me->buffer.bytes, buffer_size);
}

void receive(void)
{
	OK(post_recv(&me->end, all_of(&me->buffer), 0));
}

void expect_received(void)
{
	expect_done(me->end.recv, 0, buffer_size);
}

void expect_success(void)
{
	expect_status(me->end.request, 0, DAT_DTO_SUCCESS);
}

void expect_broken(void)
{
	expect_end(&me->end, DAT_CONNECTION_EVENT_BROKEN);
}

void expect_ended(void)
{
	expect_any_end(&me->end);
}

static void send_all(void)
{
	OK(post_send(&me->end, all_of(&me->buffer), 0));
}

static void write_all(void)
{
	OK(post_write(&me->end, all_of(&me->buffer), remote_all(&other->buffer), 0));
}

static void read_all(void)
{
	OK(post_read(&me->end, all_of(&me->buffer), remote_all(&other->buffer), 0));
}

const struct operation operations[] = {
	[SEND] = { "send", send_all, .needs_receive = true },
	[WRITE] = { "write", write_all },
	[READ] = { "read", read_all, .is_read = true },
};

/* The far side makes no call until the request has succeeded, and by then it has the data. */
void transfer(const struct operation *operation, struct side *from, struct side *to)
{
	struct side *asker = operation->is_read ? to : from;

	on(from, fill);
	on(to, clear);
	on(to, operation->needs_receive ? receive : NULL);
	on(asker, operation->post);
	on(asker, expect_success);
	on(to, expect_filled);
	on(to, operation->needs_receive ? expect_received : NULL);
}

void transfer_every_way(void)
{
	for (int i = 0; i < OPERATIONS; i++) {
		transfer(&operations[i], caller, callee);
		transfer(&operations[i], callee, caller);
	}
}

/* ---- What a process holds ---- */

/* Also gives the number with which the first such line begins. */
static int scan(const char *path, const char *text, uintptr_t *first)
{
	FILE *file = fopen(path, "re");
	char line[PATH_MAX];
	int count = 0;

	ck_assert_ptr_nonnull(file);
	while (fgets(line, sizeof(line), file))
		if (strstr(line, text) && !count++)
			*first = strtoul(line, NULL, 16);
	fclose(file);
	return count;
}

int count_lines(const char *path, const char *text)
{
	return scan(path, text, &(uintptr_t){ 0 });
}

int count_segments(void)
{
	return count_lines("/proc/self/maps", SEGMENT_NAME);
}

struct shm_segment *find_segment(void)
{
	uintptr_t address = 0;

	ck_assert_int_gt(scan("/proc/self/maps", SEGMENT_NAME, &address), 0);
	return (struct shm_segment *)address;
}

int count_bulk_pages(void)
{
	struct shm_segment *segment = find_segment();
	unsigned char pages[sizeof(segment->bulk) / PAGE] = { 0 };
	int count = 0;

	ck_assert_int_eq(mincore(segment->bulk, sizeof(segment->bulk), pages), 0);
	for (size_t i = 0; i < sizeof(pages); i++)
		count += pages[i] & 1;
	return count;
}

void expect_path(const struct end *end, const char *path)
{
	DAT_EP_ATTR attributes = query_ep(end).ep_attr;
	const char *named = "";

	for (int i = 0; i < attributes.ep_transport_specific_count; i++)
		if (strcmp(attributes.ep_transport_specific[i].name, "DAT_CONNECTION_PATH") == 0)
			named = attributes.ep_transport_specific[i].value;
	ck_assert_str_eq(named, path);
}

/* ---- Restrictions ---- */

static void add_filter(long call, uint32_t answer, bool for_any_size)
{
	size_t size_at =
		offsetof(struct seccomp_data, args[1]) + (BYTE_ORDER == BIG_ENDIAN ? 4 : 0);
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, size_at),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, sizeof(struct shm_segment), 0, !for_any_size),
		BPF_STMT(BPF_RET | BPF_K, answer),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { COUNT_OF(code), code };

	ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	ck_assert_int_eq(
		syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter),
		0);
}

void forbid(long call, uint32_t answer)
{
	add_filter(call, answer, true);
}

void forbid_for_segments(long call, uint32_t answer)
{
	add_filter(call, answer, false);
}

void unavailable(const char *reason)
{
	const char *ci = getenv("CI");

	ck_assert_msg(!ci || strcmp(ci, "true") != 0, "%s", reason);
	skip_case(reason);
}

void need_seccomp(void)
{
	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) == 0 || errno != EFAULT)
		unavailable("the system has no seccomp filters");
}
