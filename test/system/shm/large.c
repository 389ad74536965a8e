/* Transfers so large that the source is lent to the peer, which copies it straight into place. */
#define TOPIC "large"
#include "test/system/shm/sides.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#define KILL_PROCESS 0x80000000U /* older headers lack its name */
#define MEMFD_SECRET 447         /* and this call's, which is the same everywhere */
#define SECRET "for the next use of this memory"

enum {
	SIZE = MIB + 3,
	SEVERAL_LOANS = 5 * MIB + 3,
	ROUNDS = 50,
};

static const struct operation *operation;
static struct side *source, *sink, *asker, *asked;

static void note_reach(void)
{
	struct iovec to = { &(char){ 0 }, 1 }, from = { other->buffer.bytes, 1 };

	me->can_read_other =
		syscall(SYS_process_vm_readv, other->process.pid, &to, 1, &from, 1, 0) == 1;
}

static void join_for(int index, size_t size)
{
	operation = &operations[index];
	join_sides(size);
	source = caller;
	sink = callee;
	asker = operation->is_read ? sink : source;
	asked = operation->is_read ? source : sink;
	on(source, fill);
}

static void expect_no_bulk(void)
{
	ck_assert_int_eq(count_bulk_pages(), 0);
}

static void need_reach(void)
{
	on_both(note_reach);
	if (!caller->can_read_other || !callee->can_read_other)
		unavailable("the system lets no process read another");
}

static void expect_one_copy(void)
{
	need_reach();
	transfer_every_way();
	on(caller, expect_no_bulk);
	dismiss_both();
}

BARE_CASE(takes_one_copy)
{
	join_sides(SEVERAL_LOANS);
	expect_one_copy();
}

static void forbid_something_else(void)
{
	forbid(SYS_acct, KILL_PROCESS);
}

/* As in most containers. */
BARE_CASE(takes_one_copy_under_a_filter_that_allows_it)
{
	struct utsname system;
	char *rest;

	need_seccomp();
	uname(&system);
	long major = strtol(system.release, &rest, 10);

	if (major < 5 || (major == 5 && strtol(rest + 1, NULL, 10) < 16))
		skip_case("before Linux 5.16, a filter cannot be tried safely");
	join_sides(SIZE);
	on_both(forbid_something_else);
	expect_one_copy();
}

/* ---- Where the kernel forbids it ---- */

static void forbid_copies(uint32_t answer)
{
	forbid(SYS_process_vm_readv, answer);
	forbid(SYS_process_vm_writev, answer);
}

static void fail_copies(void)
{
	forbid_copies(SECCOMP_RET_ERRNO | EPERM);
}

static void trap_copies(void)
{
	forbid_copies(SECCOMP_RET_TRAP);
}

static void kill_for_copies(void)
{
	forbid_copies(KILL_PROCESS);
}

/* What the library learnt from the first connection is no longer true for the second. */
static void kill_for_later_copies(void)
{
	open_adapter();
	struct pair pair = connected_pair();
	struct buffer from = make_buffer(SIZE), to = make_buffer(SIZE);

	OK(post_write(&pair.active, all_of(&from), remote_all(&to), 0));
	expect_done(pair.active.request, 0, SIZE);
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	kill_for_copies();
}

static const struct {
	const char *name;
	deed_fn *install;
} filters[] = {
	{ "errno", fail_copies },
	{ "trap", trap_copies },
	{ "kill", kill_for_copies },
	{ "kill_after_a_first_use", kill_for_later_copies },
};

BARE_TABLE_CASE(arrives_under_a_filter, filters)
{
	need_seccomp();
	start_sides(SIZE);
	on(callee, filters[row].install);
	open_sides();
	connect_sides("shm");
	transfer_every_way();
	dismiss_both();
}

static const struct {
	const char *name;
	deed_fn *install;
} earlier_filters[] = { { "as_the_first", NULL }, { "after_another", forbid_something_else } };

BARE_TABLE_CASE(arrives_once_a_killing_filter_is_added, earlier_filters)
{
	need_seccomp();
	join_sides(SIZE);
	on(callee, earlier_filters[row].install);
	transfer_every_way();
	on(callee, kill_for_copies);
	transfer_every_way();
	dismiss_both();
}

/* Capabilities belong to a thread, so this comes before the adapter has any. */
static void give_up_tracing(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	ck_assert_int_eq(syscall(SYS_capget, &header, sets), 0);
	sets[0].effective &= ~CAP_TO_MASK(CAP_SYS_PTRACE);
	ck_assert_int_eq(syscall(SYS_capset, &header, sets), 0);
}

static void hide(void)
{
	ck_assert_int_eq(prctl(PR_SET_DUMPABLE, 0), 0);
}

static void show(void)
{
	ck_assert_int_eq(prctl(PR_SET_DUMPABLE, 1), 0);
}

static const struct {
	const char *name;
	deed_fn *first;
} moments[] = { { "from_the_start", NULL }, { "after_a_first_use", transfer_every_way } };

/* The kernel refuses in the same place, and with the same error, as it does for Yama. */
BARE_TABLE_CASE(arrives_from_a_peer_that_cannot_be_read, moments)
{
	start_sides(SIZE);
	on_both(give_up_tracing);
	open_sides();
	connect_sides("shm");
	if (moments[row].first)
		moments[row].first();
	on_both(hide);
	on_both(note_reach);
	ck_assert(!caller->can_read_other && !callee->can_read_other);
	transfer_every_way();
	on_both(show); /* for a leak check */
	dismiss_both();
}

static void make_buffer_secret(void)
{
	int fd = (int)syscall(MEMFD_SECRET, 0);

	ck_assert_int_eq(ftruncate(fd, MIB), 0);
	ck_assert_ptr_eq(
		mmap(me->buffer.bytes, MIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0),
		me->buffer.bytes);
	close(fd);
}

/* Like a device's memory, it can be read only by its own process. */
BARE_CASE(arrives_from_secret_memory)
{
	int fd = (int)syscall(MEMFD_SECRET, 0);

	if (fd < 0)
		skip_case("this kernel has no secret memory");
	close(fd);
	join_sides(SIZE);
	on(caller, make_buffer_secret);
	transfer_every_way();
	dismiss_both();
}

/* ---- The rules ---- */

static void expect_no_success(void)
{
	expect_failure(me->end.request, 0);
}

static void expect_no_completion(void)
{
	expect_quiet(me->end.request);
}

BARE_CASE(a_send_waits_for_its_receive)
{
	join_for(SEND, SIZE);
	for (int i = 0; i < 2; i++) {
		on(sink, clear);
		on(source, operation->post);
		on(source, expect_no_completion);
		on(sink, receive);
		on(source, expect_success);
		on(sink, expect_filled);
		on(sink, expect_received);
	}
	dismiss_both();
}

/* As MPI does: it takes the message when the last byte changes, and reuses that byte at once. */
static void watch_last_byte(void)
{
	uint8_t *bytes = me->buffer.bytes;

	for (uint64_t started = now(); !__atomic_load_n(&bytes[SIZE - 1], __ATOMIC_ACQUIRE);)
		keep_trying(started, "the last byte");
	bytes[SIZE - 1] = 0;
	for (int at = SIZE - 2; at >= 0; at -= PAGE)
		if (!bytes[at])
			ck_abort_msg("byte %d came after the last", at);
}

static void expect_last_byte_unchanged(void)
{
	ck_assert_int_eq(me->buffer.bytes[SIZE - 1], 0);
	clear();
}

BARE_CASE(the_last_byte_lands_last_and_once)
{
	join_for(WRITE, SIZE);
	for (int i = 0; i < ROUNDS; i++) {
		ask(sink, watch_last_byte);
		on(source, operation->post);
		await_deed(sink);
		on(source, expect_success);
		on(sink, expect_last_byte_unchanged);
	}
	dismiss_both();
}

static void protect_second_half(void)
{
	ck_assert_int_eq(mprotect(me->buffer.bytes + MIB / 2, MIB / 2, PROT_NONE), 0);
}

/* The watcher above needs a CPU of its own to see the middle of a copy. This stops one there. */
BARE_CASE(a_copy_that_falls_short_leaves_the_last_byte)
{
	join_for(WRITE, SIZE);
	need_reach();
	on(source, protect_second_half);
	on(source, operation->post);
	on(source, expect_no_success);
	on_both(expect_broken);
	on(sink, expect_last_byte_unchanged);
	dismiss_both();
}

static void register_again(size_t size, DAT_PZ_HANDLE pz, DAT_MEM_PRIV_FLAGS rights)
{
	me->buffer = register_memory(me->buffer.bytes, size, pz, rights);
	me->buffer.size = SIZE;
}

static void spoil_key(void)
{
	me->buffer.rmr_context ^= 1U << 31;
}

static void leave_out_last_byte(void)
{
	register_again(SIZE - 1, adapter.pz, DAT_MEM_PRIV_ALL_FLAG);
}

static void withhold_right(void)
{
	int right =
		operation->is_read ? DAT_MEM_PRIV_REMOTE_READ_FLAG : DAT_MEM_PRIV_REMOTE_WRITE_FLAG;

	register_again(SIZE, adapter.pz, DAT_MEM_PRIV_ALL_FLAG & ~right);
}

static void change_zone(void)
{
	register_again(SIZE, make_pz(), DAT_MEM_PRIV_ALL_FLAG);
}

static void receive_too_little(void)
{
	OK(post_recv(&me->end, buffer_segment(&me->buffer, 0, SIZE - 1), 0));
}

static void expect_no_access(void)
{
	expect_status(me->end.request, 0, DAT_DTO_ERR_REMOTE_ACCESS);
}

static const struct {
	const char *name;
	int operation;
	deed_fn *spoil;
} trespasses[] = {
	{ "write/key", WRITE, spoil_key },
	{ "read/key", READ, spoil_key },
	{ "write/range", WRITE, leave_out_last_byte },
	{ "read/range", READ, leave_out_last_byte },
	{ "write/rights", WRITE, withhold_right },
	{ "read/rights", READ, withhold_right },
	{ "write/zone", WRITE, change_zone },
	{ "read/zone", READ, change_zone },
	{ "send/range", SEND, receive_too_little },
};

BARE_TABLE_CASE(a_trespass_moves_nothing, trespasses)
{
	join_for(trespasses[row].operation, SIZE);
	on(asked, trespasses[row].spoil);
	on(asker, operation->post);
	on(asker, operation->needs_receive ? expect_no_success : expect_no_access);
	on_both(expect_broken);
	on(sink, expect_clear);
	dismiss_both();
}

/* ---- Taking memory back ---- */

static void free_buffer(void)
{
	OK(dat_lmr_free(me->buffer.lmr));
}

static void disconnect(void)
{
	OK(dat_ep_disconnect(me->end.ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_no_success();
}

/* Leaves the sink stopped, with a loan that it has not seen. */
static void lend_to_stopped_sink(void)
{
	on(sink, operation->needs_receive ? receive : NULL);
	if (operation->is_read) {
		stop_peer(&source->process);
		on(sink, operation->post);
	}
	stop_peer(&sink->process);
	resume_peer(&source->process);
	on(source, operation->is_read ? NULL : operation->post);
}

static void put_secret(void)
{
	memcpy(me->buffer.bytes, SECRET, sizeof(SECRET));
}

static void expect_no_secret(void)
{
	ck_assert_mem_ne(me->buffer.bytes, SECRET, sizeof(SECRET));
}

BARE_TABLE_CASE(a_freed_source_is_not_read, operations)
{
	join_for(row, SIZE);
	lend_to_stopped_sink();
	on(source, free_buffer);
	on(source, put_secret);
	resume_peer(&sink->process);
	on(asker, expect_no_success);
	on_both(expect_broken);
	on(sink, expect_no_secret);
	dismiss_both();
}

BARE_CASE(a_flushed_source_is_not_read)
{
	join_for(WRITE, SIZE);
	lend_to_stopped_sink();
	on(source, disconnect);
	on(source, put_secret);
	resume_peer(&sink->process);
	on(sink, expect_ended);
	on(sink, expect_no_secret);
	dismiss_both();
}

static void post_receives(void)
{
	for (int i = 0; i < DEPTH; i++)
		receive();
}

static void post_requests(void)
{
	for (int i = 0; i < DEPTH - 1; i++)
		operation->post();
}

/* A copy that was still under way would reach these bytes last. */
static uint8_t *far_end(void)
{
	return me->buffer.bytes + me->buffer.size - PAGE;
}

static void free_during_a_copy(void)
{
	for (uint64_t started = now(); !__atomic_load_n(far_end() + PAGE - 1, __ATOMIC_ACQUIRE);)
		keep_trying(started, "the first transfer");
	free_buffer();
	memset(far_end(), 0, PAGE);
}

static void expect_far_end_clear(void)
{
	expect_zeros(far_end(), PAGE);
}

BARE_TABLE_CASE(a_freed_sink_is_not_written, operations)
{
	join_for(row, 4 * (size_t)MIB);
	on(sink, operation->needs_receive ? post_receives : NULL);
	stop_peer(&asked->process);
	on(asker, post_requests);
	resume_peer(&asked->process);
	on(sink, free_during_a_copy);
	on(asker, operation->post); /* in case all the others were over */
	on_both(expect_broken);
	on(sink, expect_far_end_clear);
	dismiss_both();
}
