/* A connect's attempts: how far one came, whether another follows, and in which mode. */
#include <errno.h>
#include <netinet/tcp.h>

#include "dapl/tcp/conn.h"
#include "dapl/tcp/local.h"
#include "util/log.h"
#include "util/route.h"
#include "util/thread.h"

#define FIRST_RETRY_TIME (3 * NS_PER_MS)

enum {
	RETRIES_IF_REFUSED = 3,
	RETRIES_IF_DROPPED = 10,
	BACKOFF_STEPS = 5, /* each fourfold, up to about 3 s */
};

bool attempt_is_refusal(int error)
{
	return error == ECONNREFUSED || error == ECONNRESET || error == EPIPE;
}

/* Once the peer's TCP has acknowledged the request, a consumer may have seen it. */
static bool is_request_delivered(struct transport_ep *ep)
{
	const struct mpa_handshake *handshake = &ep->handshake;

	return handshake->is_request_sent &&
	       (handshake->buffer.size || !ep->stream.ops->in_flight(&ep->stream));
}

/*
 * Some servers, such as OFA DAPL's dtest, give out their address just before they listen, and rely
 * on a connect being slow. So we retry a refusal a few times. We retry for longer if the listener
 * hangs up before it has the request, which means that its backlog was full or it timed out.
 */
static unsigned int retries_allowed(struct transport_ep *ep, int error)
{
	if (!attempt_is_refusal(error) || is_request_delivered(ep))
		return 0;
	if (error == ECONNREFUSED)
		return ep->handshake.is_request_sent ? 0 : RETRIES_IF_REFUSED;
	return RETRIES_IF_DROPPED;
}

/*
 * An Intel adapter resets a request that is not in peer-to-peer mode, without acknowledging it or
 * telling its consumer. A Linux host with a full backlog can do the same, and siw must not be asked
 * for that mode. But Linux's TCP offers SACK and timestamps, and the adapter's offers neither.
 */
static bool may_want_peer_to_peer(const struct transport_ep *ep)
{
	struct tcp_info tcp;
	socklen_t size = sizeof(tcp);

	if (!ep->handshake.is_request_sent ||
	    getsockopt(ep->stream.socket, IPPROTO_TCP, TCP_INFO, &tcp, &size))
		return false;
	return tcp.tcpi_state == TCP_CLOSE &&
	       !(tcp.tcpi_options & (TCPI_OPT_SACK | TCPI_OPT_TIMESTAMPS));
}

/* After a call in shared memory. If the listener could not take it, TCP is tried at once. */
static uint64_t plan_tcp(struct transport_ep *ep)
{
	if (local_is_announced(&ep->stream) || ep->handshake.buffer.size)
		return 0;
	ep->handshake.needs_tcp = true;
	ep->handshake.is_request_sent = false;
	return 1;
}

uint64_t attempt_plan_retry(struct transport_ep *ep, int error)
{
	struct mpa_handshake *handshake = &ep->handshake;
	unsigned int retries = handshake->retries;

	handshake->error = error;
	if (ep->stream.shm)
		return plan_tcp(ep);
	if (retries >= retries_allowed(ep, error))
		return 0;
	/* If that mode was reset too, it was not what the peer lacked. */
	handshake->asks_peer_to_peer = !handshake->asks_peer_to_peer && may_want_peer_to_peer(ep);
	if (handshake->asks_peer_to_peer)
		log_line(
			LOG_CM,
			"port %u reset a request as an Intel adapter does, so the next asks for peer-to-peer mode",
			ntohs(handshake->peer.sin_port));
	handshake->is_request_sent = false;
	handshake->retries++;
	return FIRST_RETRY_TIME << (2 * MIN(retries, BACKOFF_STEPS));
}

enum connect_stage transport_connect_stage(struct transport_ep *ep)
{
	const struct mpa_handshake *handshake = &ep->handshake;
	struct route_ends ends = { handshake->path.source, handshake->peer.sin_addr,
				   handshake->path.is_bound ? ep->adapter->interface.index : 0 };

	if (ep->stream.shm || is_request_delivered(ep))
		return STAGE_ACCEPT;
	if (handshake->is_request_sent || attempt_is_refusal(handshake->error))
		return route_stage(&ends, STAGE_DELIVERY);
	return handshake->error ? route_stage_after(&ends, handshake->error)
				: route_stage(&ends, STAGE_HANDSHAKE);
}
