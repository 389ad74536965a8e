/* dat1|dat2 SCENARIO ADAPTER [ARGUMENT...]: acts as one of the programs that use uDAPL. */
#include <string.h>

#include "test/system/consumers/job.h"
#include "test/system/consumers/scenarios.h"

static const struct {
	const char *name;
	void (*run)(void);
} scenarios[] = {
	{ "mvapich", run_mvapich },
	{ "openmpi", run_openmpi },
	{ "pscom", run_pscom },
	{ "netpipe", run_netpipe },
	{ "netpipe-stream", run_netpipe_stream },
	{ "registry", run_registry },
#if API_MAJOR == 1
	{ "calls", run_calls },
	{ "allocations", run_allocations },
#endif
};

int main(int argc, char **argv)
{
	report_begin("consumer");
	report_started();
	for (size_t i = 0; argc >= 3 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) != 0)
			continue;
		job.adapter = argv[2];
		job.arguments = argv + 3;
		scenarios[i].run();
		say("%s passed through the API of DAT %d", argv[1], API_MAJOR);
		return report_end();
	}
	fail_usage("give a scenario and an adapter");
	return report_end();
}
