/* An open adapter. The control lock guards what is neither atomic nor fixed at the open. */
#ifndef DAPL_TCP_ADAPTER_H
#define DAPL_TCP_ADAPTER_H

#include <sys/param.h>

#include "dapl/tcp/progress.h"
#include "dapl/tcp/stag.h"
#include "util/host.h"
#include "util/setting.h"

enum {
	ADAPTER_MAX_READS = 128, /* on a connection, each way */
};

struct transport_adapter {
	struct loop *loop;
	struct host_interface interface;
	enum setting_crc crc;
	bool shares_memory; /* with peers on this host */
	uint64_t handshake_time;
	uint32_t keepalive_ms;           /* 0 for none */
	struct scratch_pool *rx_scratch; /* taken before tx_scratch, where both are held */
	struct scratch_pool *tx_scratch;

	struct progress progress;
	struct stag_table stags;

	struct transport_ep *eps; /* all that were ever made */
	size_t ep_count;
	struct transport_ep *spare_eps;
	uint64_t ep_serial;
	uint32_t datagram_key; /* random, and in every datagram to this adapter */

	/* Closed connections' sockets, by whether the peer may still lack some of their bytes. */
	struct list flushing;
	struct list flushed;
};

#endif
