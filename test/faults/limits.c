/* The limits of a process: descriptors and locked memory. */
#define TOPIC "limits"
#include <errno.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "test/api/fixture.h"
#include "test/faults/inject.h"

enum {
	DESCRIPTORS = 64,
	LOCKABLE = 256 * KIB,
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

/* A TCP caller waits in the kernel for a descriptor. An RDMA one needs none. */
BARE_CASE(a_listener_outlasts_a_lack_of_descriptors)
{
	struct peer peer = start_peer(NULL);

	open_adapter();
	struct listener listener = make_listener();
	struct end end = make_end();

	take_all_descriptors();
	ck_assert_int_eq(write(peer.channel, &listener.qual, sizeof(listener.qual)),
			 sizeof(listener.qual));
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
