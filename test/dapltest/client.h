/* Finding a server and asking it for a test. */
#ifndef TEST_DAPLTEST_CLIENT_H
#define TEST_DAPLTEST_CLIENT_H

#include "test/dapltest/control.h"
#include "test/dapltest/protocol.h"

/* What the server of --self tells its client, once it listens. */
struct self_server {
	struct target target;
	char adapter[DAT_NAME_MAX_LENGTH];
};

struct client {
	struct adapter adapter;
	struct target server;
	char peer[64];
	struct control control;
	bool server_has_datagrams; /* in its matrix */
};

/* Finds the server, from -s or over the channel of --self, and opens the adapter. */
bool client_open(struct client *client, int channel);

/* Connects, and leaves the control connection open for the cases. */
bool client_ask_for_matrix(struct client *client);

/* Has the server exit once its tests end. */
bool client_ask_to_quit(struct client *client);

bool client_close(struct client *client);

/* For the reports, at either end: who sent this client info or answer. */
void note_peer(const struct control *control, const uint8_t *message, const char *address);

#endif
