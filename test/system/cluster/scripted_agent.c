/*
 * A launcher that is itself the agent of a made-up host: datcluster --launch scripted_agent.
 * The hosts are n1, n2 and so on. n7 is slow, n1000 loses packets and n4096 is blocked.
 */
#include "test/system/cluster/fabric.h"
#include "tools/datcluster/agents.h"
#include "tools/lib/report.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
	const struct flaw flaws[] = { flaw_of_host(KIND_SLOW, 6), flaw_of_host(KIND_LOSS, 999),
				      flaw_of_host(KIND_BLOCKED, 4095) };
	const struct fabric fabric = { .flaws = flaws,
				       .flaw_count = sizeof(flaws) / sizeof(*flaws) };

	if (argc < 2 || !argv[1][0])
		return STATUS_BAD_USAGE;
	report_begin("scripted_agent");
	const uint32_t host = (uint32_t)strtoul(argv[1] + 1, NULL, 10) - 1;
	const struct coordinator *coordinator = launched_coordinator();

	for (json_object *order; (order = coordinator->take_order());)
		coordinator->reply(fabric_answer(&fabric, host, order));
	return report_end();
}
