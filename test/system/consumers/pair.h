/* Two connected endpoints of one adapter, for the tests of libdat itself. */
#ifndef TEST_SYSTEM_CONSUMERS_PAIR_H
#define TEST_SYSTEM_CONSUMERS_PAIR_H

#include "test/system/consumers/support.h"

enum {
	PAIR_EVD_LENGTH = 64
};

struct end {
	DAT_EP_HANDLE ep;
	DAT_EVD_HANDLE receives, requests, news;
};

/* With the default attributes. `srq` may be null. */
struct end end_create(const struct adapter *adapter, DAT_SRQ_HANDLE srq);

void end_dial(const struct adapter *adapter, const struct end *end, DAT_CONN_QUAL qualifier);

/* Takes the next request from the EVD, and waits until both ends are established. */
void pair_accept(DAT_EVD_HANDLE requests, const struct end *active, const struct end *passive);

/* The same, through a PSP of its own. */
void pair_connect(const struct adapter *adapter, const struct end *active,
		  const struct end *passive);

#endif
