/* What the datagram cases share: fixture/datagram.c */
#ifndef TOOLS_DATTEST_DATAGRAM_H
#define TOOLS_DATTEST_DATAGRAM_H

#include "fixture.h"

enum {
	HEADER = 40 /* comes before the data in each receive */
};

#define UD_EVENT(name) ((DAT_EVENT_NUMBER)DAT_IB_UD_CONNECTION_##name)

/* What an event tells of a look-up. */
struct outcome {
	DAT_CONNECTION_EVENT_DATA shown;
	DAT_IB_EXTENSION_EVENT_DATA extension;
};

/* Two datagram endpoints, each with a handle for the other. */
struct link {
	struct pair pair;
	DAT_IB_ADDR_HANDLE to_passive, to_active;
};

/* These skip the case on an adapter that has no datagrams. */
size_t datagram_mtu(void);
DAT_EP_ATTR datagram_attr(void);
struct end make_datagram_end(void);
struct pair make_datagram_pair(void);
struct link make_link(void);

DAT_IB_EXTENSION_EVENT_DATA extension_of(const DAT_EVENT *event);
DAT_CR_HANDLE next_lookup(const struct listener *listener);
DAT_CR_HANDLE lookup_from(const struct end *end, const struct listener *listener);
struct outcome expect_outcome(const struct end *end, DAT_EVENT_NUMBER number, DAT_IB_EXT_TYPE type);
struct outcome expect_handle(const struct end *end, DAT_IB_EXT_TYPE type);
struct link accept_lookup(struct pair pair, DAT_CR_HANDLE cr);
struct link link_pair(struct pair pair);

DAT_RETURN post_datagram(const struct end *end, DAT_LMR_TRIPLET local, DAT_IB_ADDR_HANDLE to,
			 uint64_t id);
void expect_sent(const struct end *end, uint64_t id, size_t length);
/* `length` leaves out the header. */
void expect_received(const struct end *end, uint64_t id, size_t length);
/* Shows that `handle` leads to `to`, with one checked datagram. */
void pass_datagram(const struct end *from, DAT_IB_ADDR_HANDLE handle, const struct end *to);

#ifndef IN_FIXTURE
#define accept_lookup(...) HERE(accept_lookup(__VA_ARGS__))
#define expect_handle(...) HERE(expect_handle(__VA_ARGS__))
#define expect_outcome(...) HERE(expect_outcome(__VA_ARGS__))
#define expect_received(...) HERE(expect_received(__VA_ARGS__))
#define expect_sent(...) HERE(expect_sent(__VA_ARGS__))
#define link_pair(...) HERE(link_pair(__VA_ARGS__))
#define lookup_from(...) HERE(lookup_from(__VA_ARGS__))
#define make_link(...) HERE(make_link(__VA_ARGS__))
#define next_lookup(...) HERE(next_lookup(__VA_ARGS__))
#define pass_datagram(...) HERE(pass_datagram(__VA_ARGS__))
#endif

#endif
