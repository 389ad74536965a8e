/* What a forked child keeps of a device. /dev/zero stands for one that a driver maps. */
#include "util/descriptor.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/unit/unit.h"

enum {
	KEEPS_DESCRIPTOR = 1,
	KEEPS_MAPPING = 2,
};

static int device;
static void *mapped;

static void own_a_device(void)
{
	pthread_atfork(descriptors_lock, descriptors_unlock, descriptors_after_fork_in_child);
	device = open("/dev/zero", O_RDONLY);
	mapped = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, device, 0);
	ck_assert(mapped != MAP_FAILED);
	descriptor_own(device);
}

static int what_is_kept(void)
{
	return (fcntl(device, F_GETFD) < 0 ? 0 : KEEPS_DESCRIPTOR) |
	       (msync(mapped, 1, MS_ASYNC) ? 0 : KEEPS_MAPPING);
}

static void expect_child_to_keep(int kept)
{
	int status = 0;
	pid_t child = fork();

	if (!child)
		_exit(what_is_kept());
	ck_assert(waitpid(child, &status, 0) == child && WIFEXITED(status));
	ck_assert_int_eq(WEXITSTATUS(status), kept);
	ck_assert_int_eq(what_is_kept(), KEEPS_DESCRIPTOR | KEEPS_MAPPING);
}

GROUP("fork", own_a_device, NULL);

TEST(a_child_keeps_nothing_of_a_device_that_only_we_opened)
{
	descriptor_own(open("/dev/zero", O_RDONLY));
	expect_child_to_keep(0);
}

TEST(a_child_keeps_the_mappings_of_a_device_that_the_program_opened_too)
{
	ck_assert_int_ge(open("/dev/zero", O_RDONLY), 0);
	expect_child_to_keep(KEEPS_MAPPING);
}

TEST(a_child_keeps_all_of_a_disowned_device)
{
	descriptor_disown(device);
	expect_child_to_keep(KEEPS_DESCRIPTOR | KEEPS_MAPPING);
}
