/* Shared memory is the default, and whatever stands in its way leaves a connection on TCP. */
#define TOPIC "choice"
#include "test/system/shm/sides.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/un.h>

#ifndef SYS_mmap2
#define SYS_mmap2 SYS_mmap
#endif

enum {
	SIZE = 100 * KIB,
	STRANGER = 1,
};

static struct rlimit files;

BARE_CASE(shared_memory_is_the_default)
{
	join_sides(SIZE);
	transfer_every_way();
	dismiss_both();
}

static void turn_off(void)
{
	setenv("DAPL_TCP_SHM", "0", 1);
}

static void become_stranger(void)
{
	ck_assert_int_eq(seteuid(STRANGER), 0);
}

static void become_root(void)
{
	ck_assert_int_eq(seteuid(0), 0);
}

static void need_another_user(void)
{
	if (geteuid() || seteuid(STRANGER))
		skip_case("only the host's root can become another user");
	become_root();
}

static void forbid_memfd(void)
{
	forbid(SYS_memfd_create, SECCOMP_RET_ERRNO | ENOSYS);
}

static void kill_for_memfd(void)
{
	forbid(SYS_memfd_create, SECCOMP_RET_KILL);
}

static void forbid_mapping(void)
{
	forbid_for_segments(SYS_mmap2, SECCOMP_RET_ERRNO | ENOMEM);
}

static void forbid_advice(void)
{
	forbid_for_segments(SYS_madvise, SECCOMP_RET_ERRNO | EINVAL);
}

static void limit_file_size(void)
{
	struct rlimit size = { sizeof(struct shm_segment) - 1, sizeof(struct shm_segment) - 1 };

	ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &size), 0);
}

/* Enough for a socket, but not for the memory beside it. */
static void leave_one_descriptor(void)
{
	int lowest = dup(STDERR_FILENO);

	close(lowest);
	getrlimit(RLIMIT_NOFILE, &files);
	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ lowest + 1, files.rlim_max }),
			 0);
}

static void restore_descriptors(void)
{
	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &files), 0);
}

static int bind_name_of(const struct side *side)
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	int length = snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, "dapl-ng/127.0.0.1:%d",
			      (int)side->listener.qual);

	ck_assert_int_eq(bind(fd, (struct sockaddr *)&name,
			      offsetof(struct sockaddr_un, sun_path) + 1 + length),
			 0);
	return fd;
}

static void listen_after(deed_fn *squat)
{
	struct listener *listener = &me->listener;

	OK(dat_psp_free(listener->sp));
	squat();
	OK(dat_psp_create(adapter.ia, listener->qual, listener->evd, DAT_PSP_CONSUMER_FLAG,
			  &listener->sp));
}

static void hold_name(void)
{
	bind_name_of(me);
}

/* It never answers, so a caller that trusted it would wait for ever. */
static void listen_as_stranger(void)
{
	become_stranger();
	ck_assert_int_eq(listen(bind_name_of(me), 1), 0);
	become_root();
}

static void lose_name(void)
{
	listen_after(hold_name);
}

static void lose_name_to_stranger(void)
{
	listen_after(listen_as_stranger);
}

static const struct {
	const char *name;
	struct side **side;
	deed_fn *need, *before_opening, *before_calling, *once_connected;
} obstacles[] = {
	{ "caller_turns_it_off", &caller, .before_opening = turn_off },
	{ "callee_turns_it_off", &callee, .before_opening = turn_off },
	{ "caller_is_another_user", &caller, need_another_user, NULL, become_stranger,
	  become_root },
	/* The caller is told who began to listen, so here only the callee can know. */
	{ "callee_becomes_another_user", &callee, need_another_user, NULL, become_stranger,
	  become_root },
	{ "no_memfd", &caller, need_seccomp, .before_calling = forbid_memfd },
	{ "memfd_kills", &caller, need_seccomp, .before_opening = kill_for_memfd },
	{ "memfd_kills_once_open", &caller, need_seccomp, .before_calling = kill_for_memfd },
	{ "caller_cannot_map", &caller, need_seccomp, .before_calling = forbid_mapping },
	{ "callee_cannot_map", &callee, need_seccomp, .before_calling = forbid_mapping },
	{ "a_child_would_inherit_it", &callee, need_seccomp, .before_calling = forbid_advice },
	{ "file_size_limit", &caller, .before_calling = limit_file_size },
	{ "caller_has_one_descriptor", &caller, NULL, NULL, leave_one_descriptor,
	  restore_descriptors },
	{ "callee_has_one_descriptor", &callee, NULL, NULL, leave_one_descriptor,
	  restore_descriptors },
	{ "name_is_taken", &callee, .before_calling = lose_name },
	{ "another_user_has_the_name", &callee, need_another_user,
	  .before_calling = lose_name_to_stranger },
};

static void expect_no_segment(void)
{
	ck_assert_int_eq(count_segments(), 0);
}

BARE_TABLE_CASE(tcp_takes_over, obstacles)
{
	if (obstacles[row].need)
		obstacles[row].need();
	start_sides(SIZE);
	struct side *side = *obstacles[row].side;

	on(side, obstacles[row].before_opening);
	open_sides();
	on(side, obstacles[row].before_calling);
	connect_sides("tcp");
	on(side, obstacles[row].once_connected);
	transfer_every_way();
	on_both(expect_no_segment);
	dismiss_both();
}
