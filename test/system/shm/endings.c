/* A peer that dies or writes garbage, and what is left behind. */
#define TOPIC "endings"
#include "test/system/shm/sides.h"

#include <stdio.h>

enum {
	IN_BULK = 1000,
	FEW_DESCRIPTORS = 256,
};

static int sockets_before;

static int count_unix_sockets(void)
{
	int count = 0, domain;

	for (int fd = 0; fd < FEW_DESCRIPTORS; fd++)
		if (!getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){ sizeof(domain) }))
			count += domain == AF_UNIX;
	return count;
}

static void note_sockets(void)
{
	sockets_before = count_unix_sockets();
}

static void expect_no_memfd(void)
{
	for (int fd = 0; fd < FEW_DESCRIPTORS; fd++) {
		char path[32], target[32] = "";

		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
		if (readlink(path, target, sizeof(target) - 1) > 0)
			ck_assert_ptr_null(strstr(target, "/memfd:dapl-ng"));
	}
}

static void expect_nothing_held(void)
{
	ck_assert_int_eq(count_segments(), 0);
	ck_assert_int_eq(count_unix_sockets(), sockets_before);
	expect_no_memfd();
}

/* ---- Death ---- */

static void poll_for_ending(void)
{
	DAT_EVENT event;

	for (uint64_t started = now(); state_of(&me->end) == DAT_EP_STATE_CONNECTED;) {
		FAILS(dat_evd_dequeue(me->end.recv, &event), DAT_QUEUE_EMPTY);
		keep_trying(started, "the ending");
	}
}

static void await_flush(void)
{
	operations[WRITE].post();
	expect_failure(me->end.request, 0);
}

static void watch_mappings(void)
{
	for (uint64_t started = now(); count_segments();)
		keep_trying(started, "the memory to be given up");
}

static const struct {
	const char *name;
	deed_fn *notice;
} survivors[] = {
	{ "making_no_call", watch_mappings },
	{ "polling", poll_for_ending },
	{ "waiting_with_a_loan_out", await_flush },
};

/* No timer runs on such a connection, so if the death is noticed at all, it is at once. */
BARE_TABLE_CASE(a_killed_peer_is_noticed, survivors)
{
	start_sides(MIB);
	open_sides();
	on(callee, note_sockets);
	connect_sides("shm");
	transfer(&operations[SEND], caller, callee);
	stop_peer(&caller->process);
	ask(callee, survivors[row].notice);
	pause_briefly();
	kill_peer(&caller->process);
	await_deed(callee);
	on(callee, expect_ended);
	on(callee, expect_nothing_held);
	dismiss(callee);
}

/* Other programs may use /dev/shm meanwhile, so we ask what these two have mapped. */
static void expect_only_nameless_memory(void)
{
	ck_assert_int_eq(count_lines("/proc/self/maps", " rw-s "),
			 count_lines("/proc/self/maps", "/dev/zero") + 1);
	ck_assert_int_eq(count_segments(), 1);
}

BARE_CASE(sigkill_leaves_nothing)
{
	char name[32];

	join_sides(IN_BULK);
	transfer_every_way();
	on_both(expect_only_nameless_memory);
	snprintf(name, sizeof(name), "@dapl-ng/127.0.0.1:%d", (int)callee->listener.qual);
	ck_assert_int_gt(count_lines("/proc/net/unix", name), 0);
	kill_peer(&caller->process);
	kill_peer(&callee->process);
	ck_assert_int_eq(count_lines("/proc/net/unix", name), 0);
}

static void fork_and_look(void)
{
	pid_t child = fork();

	if (!child) {
		expect_nothing_held();
		_exit(EXIT_SUCCESS);
	}
	expect_clean_exit(child);
}

BARE_CASE(a_forked_child_holds_nothing)
{
	start_sides(MIB);
	on_both(note_sockets);
	open_sides();
	connect_sides("shm");
	on_both(fork_and_look);
	transfer_every_way();
	dismiss_both();
}

/* ---- Garbage. The caller spoils its last frame before the callee can read it. ---- */

static struct pair bystanders;

static struct shm_slot *last_slot(void)
{
	struct shm_slot *slot = find_segment()->sides[SHM_CALLER].slots;

	while (slot[1].label)
		slot++;
	return slot;
}

static void spoil_everything(void)
{
	fill_pattern((uint8_t *)find_segment(), sizeof(struct shm_segment), 1);
}

static void spoil_serial(void)
{
	last_slot()->label ^= UINT64_C(1) << 63;
}

static void spoil_size(void)
{
	last_slot()->label |= SHM_SIZE_MASK;
}

static void spoil_offset(void)
{
	last_slot()->bulk_offset = UINT32_MAX - IN_BULK;
}

static void spoil_frame(void)
{
	memset(find_segment()->bulk[SHM_CALLER], 0xff, IN_BULK);
}

static void feign_loan(void)
{
	last_slot()->label |= SHM_LOAN;
}

static void feign_ack(void)
{
	last_slot()->placed = UINT64_MAX;
}

static const struct {
	const char *name;
	deed_fn *spoil;
} garbage[] = {
	{ "everything", spoil_everything },
	{ "serial", spoil_serial },
	{ "size", spoil_size },
	{ "offset", spoil_offset },
	{ "frame", spoil_frame },
	{ "loan", feign_loan },
	{ "ack", feign_ack },
};

static void connect_bystanders(void)
{
	bystanders = connected_pair();
	expect_path(&bystanders.active, "shm");
}

static void use_bystanders(void)
{
	exchange(&bystanders);
}

BARE_TABLE_CASE(garbage_breaks_one_connection, garbage)
{
	join_sides(IN_BULK);
	on(callee, connect_bystanders);
	on(caller, fill);
	stop_peer(&callee->process);
	on(caller, operations[WRITE].post);
	on(caller, garbage[row].spoil);
	resume_peer(&callee->process);
	on(callee, expect_broken);
	on(callee, expect_clear);
	on(callee, use_bystanders);
	on(caller, expect_ended);
	dismiss_both();
}
