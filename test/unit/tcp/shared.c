/* Shared memory from close by: a scripted caller's offers, and the two ends of one segment. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <unistd.h>

#include "dapl/tcp/shm.h"
#include "test/unit/tcp/rig.h"

enum {
	SIZE = sizeof(struct shm_segment),
	SEALED = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW,
};

static void open_with_bystanders(void)
{
	unsetenv("DAPL_TCP_SHM");
	rig_open();
	join(NULL);
	ck_assert_str_eq(transport_ep_path(a->transport), "shm");
}

GROUP("offers", open_with_bystanders, rig_close);

static int make_memory(off_t size, int seals, uint64_t magic)
{
	int fd = memfd_create("offer", MFD_ALLOW_SEALING);

	ck_assert_int_eq(write(fd, &magic, sizeof(magic)), sizeof(magic));
	ck_assert_int_eq(ftruncate(fd, size), 0);
	ck_assert_int_eq(fcntl(fd, F_ADD_SEALS, seals), 0);
	return fd;
}

static int dial_locally(void)
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	int length = snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, "dapl-ng/127.0.0.1:%d",
			      ntohs(ip_sockaddr(&rig.address).sin_port));

	ck_assert_int_eq(connect(fd, (struct sockaddr *)&name,
				 offsetof(struct sockaddr_un, sun_path) + 1 + length),
			 0);
	return fd;
}

/* Calls with so many copies of the descriptor, and closes it. */
static int offer(int memory, size_t copies)
{
	struct sockaddr_in own = ip_sockaddr(&rig.address);
	struct wire_greeting request = { .flags = PEER_TAKES_ACKS | WIRE_ENHANCED, .revision = 2 };
	struct iovec pieces[] = { { &own, sizeof(own) },
				  { peer.bytes, wire_put_greeting(peer.bytes, &request) } };
	alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))] = { 0 };
	struct msghdr message = { .msg_iov = pieces,
				  .msg_iovlen = 2,
				  .msg_control = control,
				  .msg_controllen = CMSG_SPACE(copies * sizeof(int)) };
	struct cmsghdr rights = { .cmsg_len = CMSG_LEN(copies * sizeof(int)),
				  .cmsg_level = SOL_SOCKET,
				  .cmsg_type = SCM_RIGHTS };
	int fd = dial_locally();

	memcpy(control, &rights, sizeof(rights));
	memcpy(control + CMSG_LEN(0), (int[]){ memory, memory }, 2 * sizeof(int));
	ck_assert_int_gt(sendmsg(fd, &message, 0), 0);
	close(memory);
	return fd;
}

static void expect_refusal(int fd)
{
	peer_expect_close(fd);
	close(fd);
	ck_assert_uint_eq(rig.unanswered, 0);
	rig_exchange(a, b);
}

LOOP_TEST(a_good_offer_is_taken_and_no_descriptor_is_kept, 1, 3)
{
	int before = usage_descriptors();
	int fd = offer(make_memory(SIZE, SEALED, SHM_MAGIC), _i);
	struct transport_caller *caller = rig_caller();

	CONTROLLED(transport_refuse(caller));
	close(fd);
	ck_assert_int_eq(usage_descriptors(), before);
}

static const struct {
	off_t size;
	int seals;
	uint64_t magic;
	size_t copies;
} bad_offers[] = {
	{ SIZE, 0, SHM_MAGIC, 1 },
	{ SIZE, SEALED & ~F_SEAL_SHRINK, SHM_MAGIC, 1 },
	{ SIZE, SEALED | F_SEAL_WRITE, SHM_MAGIC, 1 },
	{ 0, SEALED, SHM_MAGIC, 1 },
	{ SIZE - SHM_LARGEST_PAGE, SEALED, SHM_MAGIC, 1 },
	{ SIZE + 1, SEALED, SHM_MAGIC, 1 },
	{ SIZE, SEALED, SHM_MAGIC + 1, 1 },
	{ SIZE, SEALED, SHM_MAGIC, 0 },
};

LOOP_TEST(a_bad_offer_never_reaches_the_program, 0, UNIT_COUNT(bad_offers))
{
	int before = usage_descriptors();
	int memory = make_memory(bad_offers[_i].size, bad_offers[_i].seals, bad_offers[_i].magic);

	expect_refusal(offer(memory, bad_offers[_i].copies));
	AWAIT(usage_descriptors() == before);
}

TEST(a_plain_file_is_refused)
{
	int file = open(unit_write("segment", ""), O_RDWR);

	ck_assert_int_eq(write(file, &(uint64_t){ SHM_MAGIC }, sizeof(uint64_t)), sizeof(uint64_t));
	ck_assert_int_eq(ftruncate(file, SIZE), 0);
	expect_refusal(offer(file, 1));
}

/* ---- Two ends with no transport above them, so that the test decides when each looks ---- */

static struct stream near, far;
static int memory;

static void make_ends(void)
{
	int sockets[2];

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets), 0);
	near = (struct stream){ &shm_ops, sockets[0], shm_create(getpid(), &memory) };
	far = (struct stream){ &shm_ops, sockets[1], shm_attach(getpid(), memory) };
	ck_assert(near.shm && far.shm);
}

static void release_ends(void)
{
	shm_release(near.shm);
	shm_release(far.shm);
}

GROUP("segment", make_ends, release_ends);

static void put(struct stream *stream, uint32_t number)
{
	memcpy(stream_claim(stream, sizeof(number)), &number, sizeof(number));
	stream_commit(stream, sizeof(number));
}

static void take(struct stream *stream, uint32_t number)
{
	const uint8_t *bytes;

	REQUIRE(stream_peek(stream, &bytes) == sizeof(number));
	REQUIRE(memcmp(bytes, &number, sizeof(number)) == 0);
	stream_consume(stream);
	stream_acknowledge(stream, NULL);
}

TEST(its_size_cannot_be_changed)
{
	ck_assert(ftruncate(memory, 0) && errno == EPERM);
	ck_assert(ftruncate(memory, SIZE + 1) && errno == EPERM);
	put(&near, 1);
	take(&far, 1);
}

TEST(a_recall_ends_though_the_borrower_never_answers)
{
	stream_lend(&near);
	near.shm->own->loan = SHM_LOAN_COPYING;
	stream_recall(&near);
	ck_assert_uint_eq(near.shm->own->loan, SHM_LOAN_RECALLED);
}

TEST(a_borrower_that_was_too_slow_reads_nothing)
{
	char source[] = "for the memory's next use", sink[sizeof(source)] = "";
	struct wire_loan loan = { (uintptr_t)source, sizeof(source) };

	far.shm->is_peer_known = true;
	near.shm->own->loan = SHM_LOAN_COPYING;
	stream_recall(&near);
	near.shm->own->loan = SHM_LOAN_OFFERED; /* to run the borrower's copy now */
	ck_assert_int_eq(stream_borrow(&far, &loan, &(struct iovec){ sink, sizeof(sink) }, 1),
			 LOAN_REFUSED);
	ck_assert_str_eq(sink, "");
}

/* A frame says how much its writer had read, which may be long out of date when it is read. */
TEST(an_old_frame_frees_no_room)
{
	uint32_t written = 0, taken = 0;

	for (uint32_t age = 0; age < 600; age++) {
		put(&far, age);
		for (uint32_t until = taken + age; taken < until; take(&far, taken++))
			while (stream_has_room(&near))
				put(&near, written++);
		take(&near, age);
		REQUIRE(stream_peek(&near, &(const uint8_t *){ NULL }) == -EAGAIN);
		while (stream_has_room(&near))
			put(&near, written++);
		REQUIRE(written - taken <= STREAM_FRAMES);
	}
}
