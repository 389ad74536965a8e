/* The connection on the server's own qualifier, over which a client asks for a test. */
#ifndef TEST_DAPLTEST_CONTROL_H
#define TEST_DAPLTEST_CONTROL_H

#include "test/dapltest/area.h"
#include "test/dapltest/link.h"

enum {
	CONTROL_RECEIVES = 4
};

/* It holds pointers into itself, so it must not be moved once it is open. */
struct control {
	struct objects objects;
	struct link link;
	struct buffer memory;
	struct area inbox[CONTROL_RECEIVES], outbox;
	bool peer_is_ours; /* and not OFA DAPL's dapltest */
};

/* Keeps trying, for --timeout, while nothing listens. */
bool control_connect(struct control *control, struct adapter *adapter, const struct target *server);
/* The request is answered, whatever happens. */
bool control_accept(struct control *control, struct adapter *adapter, DAT_CR_HANDLE request);

/* Messages have up to CONTROL_MESSAGE_SIZE bytes, and one of another size than expected fails. */
bool control_send(struct control *control, const void *message, size_t size);
bool control_receive(struct control *control, const struct waiter *waiter, void *message,
		     size_t size, const char *what);

/* Disconnects once everything sent has gone. */
bool control_hang_up(struct control *control);
/* Harmless on one that is zeroed, closed or failed to open. */
bool control_close(struct control *control);

#endif
