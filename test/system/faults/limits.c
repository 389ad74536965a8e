/* The limits of a process: descriptors and locked memory. And the longest transfer. */
#define TOPIC "limits"
#include <errno.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "test/system/faults/inject.h"
#include "tools/dattest/fixture.h"

enum {
	DESCRIPTORS = 64,
	MOST_UNUSED = 8,
	LOCKABLE = 256 * KIB,
	REPEATED = 4 * MIB,
};

static int hoard[DESCRIPTORS], hoarded;

static void set_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	ck_assert_int_eq(getrlimit(resource, &limit), 0);
	limit.rlim_cur = value;
	ck_assert_int_eq(setrlimit(resource, &limit), 0);
}

static void take_all_descriptors(void)
{
	set_limit(RLIMIT_NOFILE, DESCRIPTORS);
	while ((hoard[hoarded] = dup(STDERR_FILENO)) >= 0)
		hoarded++;
	ck_assert_int_eq(errno, EMFILE);
}

static void give_descriptors(int count)
{
	ck_assert_int_le(count, hoarded);
	while (count--)
		close(hoard[--hoarded]);
}

static DAT_RETURN open_with(int descriptors)
{
	DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia;

	take_all_descriptors();
	give_descriptors(descriptors);
	DAT_RETURN opened = open_ia(&async, &ia);

	if (opened == DAT_SUCCESS)
		OK(dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG));
	give_descriptors(hoarded);
	return opened;
}

CASE(an_open_says_that_descriptors_are_short)
{
	struct holdings before = holdings_now();
	int descriptors = 0;

	before.blocks = LONG_MAX;
	for (DAT_RETURN opened; (opened = open_with(descriptors)); descriptors++) {
		FAILS(opened, DAT_INSUFFICIENT_RESOURCES);
		expect_holdings(before, "a failed open");
	}
	ck_assert_int_gt(descriptors, 0);
}

/* A TCP caller waits in the kernel until a descriptor is free. An RDMA caller needs none. */
BARE_CASE(a_listener_outlasts_a_lack_of_descriptors)
{
	struct peer peer = start_peer(NULL);

	open_adapter();
	struct listener listener = make_listener();
	struct end end = make_end();

	take_all_descriptors();
	invite_peer(&peer, &listener);
	if (is_transport("TCP")) {
		expect_no_spinning();
		expect_empty(listener.evd);
		give_descriptors(1);
	}
	OK(dat_cr_accept(next_request(&listener), end.ep, 0, NULL));
	expect_connection(&end, DAT_CONNECTION_EVENT_ESTABLISHED);
	kill_peer(&peer);
	expect_any_end(&end);
}

/* Both ends of each connection are this adapter's. */
static void connect_every_endpoint(void)
{
	set_limit(RLIMIT_NOFILE, (rlim_t)2 * DESCRIPTORS);
	for (int i = 0; i < DESCRIPTORS; i++)
		ck_assert_int_ge(dup(STDERR_FILENO), 0);
	open_adapter();
	if (!is_transport("TCP"))
		skip_case("only TCP takes a descriptor for each connection");
	struct listener listener = make_listener();

	ck_assert_int_le(adapter.limits.max_ep_per_srq, adapter.limits.max_eps);
	for (int made = 2; made <= adapter.limits.max_eps; made += 2)
		connect_pair(&(struct pair){ make_end(), make_end(), listener });
	/* OFA DAPL's dtestcm makes 1000 connections under the usual limit of 1024. */
	for (int unused = 1; dup(STDERR_FILENO) >= 0; unused++)
		ck_assert_int_le(unused, MOST_UNUSED);
}

BARE_CASE(max_eps_can_all_connect)
{
	connect_every_endpoint();
}

BARE_CASE(max_eps_can_all_connect_with_no_list_of_descriptors)
{
	inject_always("opendir", ENOENT);
	connect_every_endpoint();
}

CASE(a_registration_needs_no_descriptor)
{
	take_all_descriptors();
	OK(dat_lmr_free(make_buffer(MIB).lmr));
}

/* One small file, mapped over and over. */
static struct buffer make_repeating_buffer(size_t size)
{
	int file = memfd_create("repeated", 0);
	uint8_t *bytes = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ck_assert(bytes != MAP_FAILED && size % REPEATED == 0 && !ftruncate(file, REPEATED));
	for (size_t at = 0; at < size; at += REPEATED)
		ck_assert(mmap(bytes + at, REPEATED, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
			       file, 0) != MAP_FAILED);
	return register_memory(bytes, size, adapter.pz, DAT_MEM_PRIV_ALL_FLAG);
}

CASE(the_longest_send_write_and_read_arrive)
{
	if (!is_transport("TCP"))
		skip_case("a device would pin gigabytes");
	struct pair pair = connected_pair();
	size_t size = adapter.limits.max_rdma_size;
	struct buffer near = make_repeating_buffer(size), far = make_repeating_buffer(size);

	ck_assert_uint_eq(adapter.limits.max_message_size, size);
	fill_pattern(near.bytes, REPEATED, 1);
	OK(post_recv(&pair.passive, all_of(&far), 1));
	OK(post_send(&pair.active, all_of(&near), 1));
	expect_done(pair.passive.recv, 1, size);
	expect_done(pair.active.request, 1, size);
	expect_pattern(far.bytes, REPEATED, 1);

	fill_pattern(near.bytes, REPEATED, 2);
	OK(post_write(&pair.active, all_of(&near), remote_all(&far), 2));
	expect_done(pair.active.request, 2, size);
	exchange(&pair);
	memset(near.bytes, 0, REPEATED);
	OK(post_read(&pair.active, all_of(&near), remote_all(&far), 3));
	expect_done(pair.active.request, 3, size);
	expect_pattern(near.bytes, REPEATED, 2);
}

/* Root is exempt from the limit, unless it gives up this right. */
static void obey_lock_limit(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct rights[_LINUX_CAPABILITY_U32S_3];

	ck_assert_int_eq(syscall(SYS_capget, &header, rights), 0);
	rights[CAP_TO_INDEX(CAP_IPC_LOCK)].effective &= ~CAP_TO_MASK(CAP_IPC_LOCK);
	ck_assert_int_eq(syscall(SYS_capset, &header, rights), 0);
}

static DAT_RETURN try_registering(size_t size)
{
	DAT_REGION_DESCRIPTION region = { .for_va = map_memory(size) };
	struct buffer made;
	DAT_VADDR address;
	DAT_VLEN length;
	DAT_RETURN created = dat_lmr_create(
		adapter.ia, DAT_MEM_TYPE_VIRTUAL, region, size, adapter.pz, DAT_MEM_PRIV_ALL_FLAG,
		DAT_VA_TYPE_VA, &made.lmr, &made.lmr_context, &made.rmr_context, &length, &address);

	return created ? created : dat_lmr_free(made.lmr);
}

/* TCP locks nothing. The lab's case checks that the message gives the size and the limit. */
BARE_CASE(a_registration_past_the_locked_memory_limit)
{
	obey_lock_limit();
	open_adapter();
	DAT_RETURN refusal = is_transport("TCP") ? DAT_SUCCESS : DAT_INSUFFICIENT_RESOURCES;

	set_limit(RLIMIT_MEMLOCK, 0);
	FAILS(try_registering(PAGE), refusal);
	set_limit(RLIMIT_MEMLOCK, LOCKABLE);
	for (int i = 0; i < 3; i++) {
		FAILS(try_registering((size_t)2 * LOCKABLE), refusal);
		OK(try_registering(LOCKABLE * 3 / 4));
	}
	struct pair pair = connected_pair();

	exchange(&pair);
}
