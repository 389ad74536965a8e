/* The lock assertions, which this suite always has switched on. */
#include "util/lock.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "test/unit/unit.h"

static struct lock first, second;

/* Architectures trap with different signals. */
static void exit_on_trap(int number)
{
	(void)number;
	_exit(EXIT_FAILURE);
}

GROUP("assertions", NULL, NULL);

TEST(locks_may_be_taken_in_order_and_dropped_in_any)
{
	lock_take(&first, RANK_CONTROL);
	lock_take(&second, RANK_EVD);
	lock_drop(&first);
	lock_assert_held(&second);
	ck_assert(lock_try(&first, RANK_CONTROL));
	ck_assert(!lock_try(&second, RANK_EVD));
}

EXIT_TEST(a_broken_rule_ends_the_process, EXIT_FAILURE, 0, 4)
{
	signal(SIGILL, exit_on_trap);
	signal(SIGTRAP, exit_on_trap);
	close(STDERR_FILENO);
	lock_take(&first, RANK_EVD);
	if (_i < 2)
		lock_take(&second, _i ? RANK_EVD : RANK_POSTING);
	else if (_i == 2)
		lock_assert_held(&second);
	else
		lock_drop(&second);
}
