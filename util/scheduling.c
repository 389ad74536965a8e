#include "util/scheduling.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/seccomp.h"
#include "util/thread.h"

#define SHORTEST_SLICE (100 * NS_PER_US)

/* The kernel's struct sched_attr, which only the newest C libraries declare. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

/*
 * Since Linux 6.6, a thread that wakes waits for the running one to finish its slice of some
 * milliseconds. Since 6.12 it need not, if it has asked for a shorter slice.
 */
static void shorten_slice(void)
{
#ifdef SYS_sched_setattr
	struct scheduling own = { 0 };

	if (syscall(SYS_sched_getattr, 0, &own, sizeof(own), 0) || own.policy != SCHED_OTHER)
		return;
	own.runtime = SHORTEST_SLICE;
	syscall(SYS_sched_setattr, 0, &own, 0);
#endif
}

void scheduling_favour_wakeups(void)
{
	if (seccomp_spares(shorten_slice))
		shorten_slice();
}
