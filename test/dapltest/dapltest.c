/* dapltest: a server, the tests that clients run against it, and tests of one host alone. */
#include "test/dapltest/dapltest.h"

#include "test/dapltest/settings.h"
#include "tools/lib/options.h"
#include "tools/lib/paths.h"
#include "tools/lib/report.h"
#include "tools/lib/self.h"

static void run_both_ends(void)
{
	bool is_server;
	int channel;

	if (!self_fork(&is_server, &channel))
		return;
	if (is_server)
		server_run(channel);
	else
		client_run(channel);
	self_join();
}

static void run(void)
{
	if (settings.test == TEST_SERVER)
		server_run(-1);
	else if (settings.test == TEST_LIMITS)
		limits_run();
	else if (settings.test == TEST_FUNCTIONAL)
		functional_run();
	else if (common_options.self)
		run_both_ends();
	else
		client_run(-1);
	/* Without -d, these tests print exactly the lines of OFA DAPL's dapltest. */
	if (report_verbose)
		paths_say();
}

int main(int argc, const char **argv)
{
	report_begin("dapltest");

	bool usage_is_good = settings_read(argc, argv);

	if (settings.test == TEST_MATRIX)
		matrix_run(usage_is_good);
	else if (usage_is_good)
		run();
	return report_end();
}
