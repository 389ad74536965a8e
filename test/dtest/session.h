/*
 * The frame around dtest, dtestcm, dtestsrq and dtestx: it opens the adapter, brings a server
 * and a client together, runs the test and tears down.
 */
#ifndef TEST_DTEST_SESSION_H
#define TEST_DTEST_SESSION_H

#include "tools/lib/address.h"
#include "tools/lib/objects.h"
#include "tools/lib/options.h"
#include "tools/lib/wait.h"

enum {
	TERMS_SIZE = 160
};

enum side_channel {
	SIDE_CHANNEL_NONE,    /* the client goes straight to -h, or to the port address given */
	SIDE_CHANNEL_ONE_WAY, /* the server sends its address */
	SIDE_CHANNEL_TWO_WAY, /* and the client answers with its own */
};

struct session {
	/* Set by the tool. */
	enum side_channel side_channel;
	bool never_retries;       /* it does not call session_should_retry() */
	bool datagrams;           /* the endpoints are UD ones */
	union address port_given; /* if set, we are the client of the ucm server that has it */
	DAT_CONN_QUAL qualifier;  /* where connects go; --self picks one unless -p is given */
	size_t listeners;         /* on consecutive qualifiers */
	size_t backlog;
	uint64_t accept_delay;  /* seconds; a client learns the server's, if it can */
	char terms[TERMS_SIZE]; /* the options that both ends must agree on */
	bool (*prepare)(void);  /* runs once the adapter is open */
	void (*announce)(void); /* prints the server's ready lines */
	bool (*test)(void);

	/* Set by session_run(). */
	bool server;
	struct adapter adapter;
	struct objects objects;  /* freed at the end */
	struct objects attempt;  /* for one connection, which may be tried again; freed first */
	DAT_EVD_HANDLE requests; /* of our listeners */
	union address peer;      /* a server knows it only if the client answers its card */
	/* Known to be this implementation, so the side channel stays open and all data is known. */
	bool peer_is_ours;
	int channel;
	DAT_EVENT early_request; /* one that came while the side channel was in use */
	double first_connect;    /* when the first was started, or its request was taken */
	DAT_EP_HANDLE *eps;      /* from session_make_eps() */
};

extern struct session session;

struct session_options {
	const char *host; /* NULL in a server */
	const char *adapter;
	int close; /* a DAT_CLOSE_FLAGS */
};

extern struct session_options session_options;
/* -s, -h, -P and -v */
extern const struct option_spec session_option_table[];

bool session_parse_options(int argc, const char **argv, const struct option_spec *const tables[]);

/* Once the options are parsed: whether they make a server and no client. */
bool session_only_serves(void);

/* Returns whether the test and the teardown passed; under --self, at both ends. */
bool session_run(void);

/* A waiter that also fails once the side channel shows the peer to have failed or died. */
struct waiter session_waiter(enum wait_mode mode);

/* Listens there, or under --self without -p, anywhere. A server's session does this itself. */
bool session_listen(DAT_CONN_QUAL *qualifier);

/* The events that an accept and a reject give, which differ for UD endpoints. */
DAT_EVENT_NUMBER session_accepted_event(void);
DAT_EVENT_NUMBER session_rejected_event(void);

/* Starts a connect to the peer's listener of that number. */
bool session_connect(DAT_EP_HANDLE ep, size_t listener, const void *data, size_t size);

/* Call with the first connect's outcome. Pauses and returns true if it should be tried again. */
bool session_should_retry(DAT_EVENT_NUMBER outcome);

/* Takes the next connection request. */
bool session_next_request(const struct waiter *waiter, DAT_CR_HANDLE *request, DAT_CR_PARAM *about);

/* Fills session.eps, and finds the index of one of them. */
bool session_make_eps(const struct evds *evds, DAT_SRQ_HANDLE srq, DAT_EP_ATTR *attributes,
		      size_t count);
bool session_ep_number(DAT_EP_HANDLE ep, size_t *number);

/* For the line that shows our address, which scripts read: "AF_INET" and "192.0.2.1 port 45248". */
const char *session_address_family(void);
const char *session_address_words(void);

/* "client" or "server" */
const char *session_role(void);
const char *session_peer_role(void);

#endif
