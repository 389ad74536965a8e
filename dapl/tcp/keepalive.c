/*
 * Noticing a peer whose host has vanished. Its kernel answers for it, so a peer that is stopped,
 * or posts no receives, still counts as there. TCP_USER_TIMEOUT would end those connections too.
 */
#include <netinet/tcp.h>

#include "dapl/tcp/conn.h"
#include "dapl/tcp/socket.h"
#include "util/thread.h"

#ifndef TCP_RTO_MAX_MS
#define TCP_RTO_MAX_MS 44
#endif

#define RECHECK_TIME (250 * NS_PER_MS)

enum {
	MS_PER_S = 1000,
	LEAST_MS = 2000, /* the kernel probes once a second at most */
	/* Fractions of the timeout. Many probes must fit in it, to allow for packet loss. */
	QUIET_SHARE = 4,
	PROBE_SHARE = 20,
	RETRANSMIT_SHARE = 8,
	LONGEST_INTERVAL_S = 120,
	MOST_PROBES = 127,
};

uint32_t keepalive_setting(void)
{
	uint32_t asked = setting_number_on(ON_TCP, SETTING_KEEPALIVE_MS);

	return asked ? MAX(asked, LEAST_MS) : 0;
}

/* In seconds. */
static uint32_t share_of(const struct transport_adapter *adapter, uint32_t share)
{
	return MAX(1, MIN(adapter->keepalive_ms / MS_PER_S / share, LONGEST_INTERVAL_S));
}

/* The kernel's own timeout is a little later than ours. It covers the handshake. */
void keepalive_enable(const struct transport_adapter *adapter, int fd)
{
	uint32_t seconds = adapter->keepalive_ms / MS_PER_S;
	uint32_t interval = share_of(adapter, PROBE_SHARE);

	if (!adapter->keepalive_ms)
		return;
	socket_set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	socket_set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, share_of(adapter, QUIET_SHARE));
	socket_set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, interval);
	socket_set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, MIN(seconds / interval, MOST_PROBES));
}

static struct tcp_info info_of(int fd)
{
	struct tcp_info info = { 0 };
	socklen_t size = sizeof(info);

	getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size);
	return info;
}

struct liveness keepalive_inspect(const struct transport_adapter *adapter, int fd)
{
	const struct tcp_info info = info_of(fd);
	uint32_t silence = MIN(info.tcpi_last_ack_recv, info.tcpi_last_data_recv);
	/* One probe is not enough, because its answer may be on the way. */
	bool is_unanswered = info.tcpi_retransmits || info.tcpi_probes > 1;
	bool is_overdue = silence >= adapter->keepalive_ms;

	return (struct liveness){
		.is_unanswered = is_unanswered,
		.has_expired = adapter->keepalive_ms && is_overdue && is_unanswered,
		.next_check =
			is_overdue ? RECHECK_TIME : (adapter->keepalive_ms - silence) * NS_PER_MS,
	};
}

/* The peer's host may be well, and the network at fault. */
static void give_up(struct transport_ep *ep)
{
	const struct tcp_info info = info_of(ep->stream.socket);

	conn_end(ep, TRANSPORT_BROKEN,
		 "no answer in %u s (DAPL_KEEPALIVE_MS) to %u %s, at path MTU %u",
		 ep->adapter->keepalive_ms / MS_PER_S,
		 info.tcpi_retransmits ? info.tcpi_retransmits : info.tcpi_probes,
		 info.tcpi_retransmits ? "retransmissions" : "probes", info.tcpi_pmtu);
}

/* A peer's close can be stuck behind input that we are not reading. A probe then gets a reset. */
static void check(struct loop_timer *timer)
{
	struct transport_ep *ep = container_of(timer, struct transport_ep, keepalive);
	struct liveness peer = keepalive_inspect(ep->adapter, ep->stream.socket);

	if (!peer.has_expired)
		loop_timer_start(ep->adapter->loop, timer, peer.next_check, check);
	lock_take(&ep->lock, RANK_CONNECTION);
	if (peer.has_expired)
		give_up(ep);
	else if (rx_is_stalled(ep))
		tx_probe(ep);
	lock_drop(&ep->lock);
}

void keepalive_watch(struct transport_ep *ep)
{
	uint32_t allowed = ep->adapter->keepalive_ms;
	int fd = ep->stream.socket;
	uint32_t quiet = share_of(ep->adapter, QUIET_SHARE);

	if (!allowed)
		return;
	/* Stagger the probes, or those of thousands of connections would overflow a queue. */
	socket_set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, quiet + (uint32_t)fd % quiet);
	/* Probes of a closed window grow two minutes apart, unless Linux is 6.15 or later. */
	socket_set_option(
		fd, IPPROTO_TCP, TCP_RTO_MAX_MS,
		MAX(MS_PER_S, MIN(allowed / RETRANSMIT_SHARE, LONGEST_INTERVAL_S * MS_PER_S)));
	loop_timer_start(ep->adapter->loop, &ep->keepalive, allowed * NS_PER_MS, check);
}

/* A probe that has no answer ends the connection with its own cause. */
bool transport_gave_up_on_peer(const struct transport_ep *ep)
{
	(void)ep;
	return false;
}
