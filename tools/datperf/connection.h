/* What both ends do with a connection. There is one at a time, and each has its own EVDs. */
#ifndef TOOLS_DATPERF_CONNECTION_H
#define TOOLS_DATPERF_CONNECTION_H

#include "tools/lib/address.h"
#include "tools/measure/on_dat.h"

/* Where a server listens. Under --self it tells its client so. */
struct venue {
	char adapter[DAT_NAME_MAX_LENGTH];
	union address address;
	DAT_CONN_QUAL qualifier;
};

/* Runs it. False if it ended in give_up, which has then reported the failure. */
bool attempt(void (*function)(void));

/* A new endpoint, held for notes. */
DAT_EP_HANDLE connection_begin(struct adapter *adapter, bool at_server);
/* Frees it, in any state. Harmless if there is none. */
void connection_end(void);

#endif
