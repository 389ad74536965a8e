/* In place of pmix.c, in a build without libpmix. */
#include "tools/datcluster/agents.h"
#include "tools/lib/report.h"

#include <stdlib.h>

bool pmix_is_offered(void)
{
	return getenv("PMIX_RANK") != NULL;
}

bool pmix_join(struct agents *agents, void (*serve)(const struct coordinator *coordinator))
{
	(void)agents, (void)serve;
	return fail("this datcluster was built without PMIx, so it needs --hosts or --hostfile");
}
