#include "tools/lib/port_counters.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const struct {
	const char *file;
	bool is_inbound;
} known[PORT_COUNTERS] = {
	{ "counters/port_rcv_errors", true },
	{ "counters/port_xmit_discards", false },
	/* mlx5 */
	{ "hw_counters/packet_seq_err", false },
	{ "hw_counters/implied_nak_seq_err", false },
	{ "hw_counters/local_ack_timeout_err", false },
	/* Soft-RoCE */
	{ "hw_counters/completer_retry_err", false },
	/* i40iw and irdma, which renamed it, and cxgb4 */
	{ "hw_counters/tcpRetransSegs", false },
	{ "hw_counters/RetransSegs", false },
	{ "../../hw_counters/ip4RetransSegs", false },
};

bool read_line(const char *path, char *text, size_t size)
{
	FILE *file = fopen(path, "re");

	if (!file || !fgets(text, (int)size, file))
		text[0] = '\0';
	if (file)
		fclose(file);
	text[strcspn(text, "\n")] = '\0';
	return text[0];
}

bool port_read_line(const struct rdma_port *port, const char *file, char *text, size_t size)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/%u/%s", port->device,
		 port->number, file);
	return read_line(path, text, size);
}

struct port_counters port_counters_read(const struct rdma_port *port)
{
	struct port_counters counters = { 0 };
	char text[32];

	for (size_t i = 0; i < PORT_COUNTERS; i++) {
		counters.exist |= port_read_line(port, known[i].file, text, sizeof(text));
		counters.values[i] = strtoll(text, NULL, 10);
	}
	return counters;
}

uint32_t counter_rise(int64_t before, int64_t after)
{
	return (uint32_t)MIN(MAX(after - before, 0), UINT32_MAX);
}

struct port_losses port_losses_between(const struct port_counters *before,
				       const struct port_counters *after)
{
	struct port_losses losses = { .counter = "" };

	for (size_t i = 0; i < PORT_COUNTERS; i++) {
		uint32_t lost = counter_rise(before->values[i], after->values[i]);
		uint32_t *highest = known[i].is_inbound ? &losses.in : &losses.out;

		if (lost > MAX(losses.in, losses.out))
			losses.counter = basename(known[i].file);
		*highest = MAX(*highest, lost);
	}
	return losses;
}
