#include "tools/lib/stall.h"

#include "tools/lib/options.h"
#include "tools/lib/path_probe.h"
#include "tools/lib/progress.h"
#include "tools/lib/report.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
	TCP_HEADERS = 52,  /* with IP's, and timestamps */
	ROCE_HEADERS = 60, /* of a write's first packet, likewise */
	ROCE_RESERVE = 96, /* what Linux leaves for headers when it chooses a port's MTU */
	SMALLEST_ROCE_MTU = 256,
	LARGEST_ROCE_MTU = 4096,
};

/* A connection that ends sooner than this after its last progress has not stalled. */
static const double SHORTEST_STALL = 2;

static _Thread_local char words[sizeof(((struct failure *)NULL)->message)];
static _Thread_local const char *separator;
static _Thread_local union address callee;
static _Thread_local DAT_CONN_QUAL callee_qualifier;

void stall_note_call(const union address *address, DAT_CONN_QUAL qualifier)
{
	callee.any.sa_family = AF_UNSPEC;
	if (address)
		callee = *address;
	callee_qualifier = qualifier;
}

static void begin_words(const char *lead)
{
	words[0] = '\0';
	separator = lead;
}

PRINTF_LIKE(1) static void add(const char *format, ...)
{
	size_t used = strlen(words);
	va_list arguments;

	snprintf(words + used, sizeof(words) - used, "%s", separator);
	used = strlen(words);
	va_start(arguments, format);
	vsnprintf(words + used, sizeof(words) - used, format, arguments);
	va_end(arguments);
	separator = "; ";
}

static const char *host_text(struct in_addr address)
{
	return address_text(&(struct sockaddr_in){ .sin_family = AF_INET, .sin_addr = address });
}

static const char *plural(uint32_t count)
{
	return count == 1 ? "" : "s";
}

static bool is_black_hole(struct passage passage)
{
	return passage.arrived && passage.arrived < passage.tried;
}

/* It comes first, because it is the cause of the rest. */
static void add_black_hole(struct passage passage, struct in_addr peer)
{
	if (is_black_hole(passage))
		add("an MTU black hole: packets of %u bytes reach %s, and those of %u do not",
		    passage.arrived, host_text(peer), passage.tried);
}

static void add_passage(struct passage passage)
{
	if (passage.tried && !passage.arrived)
		add("its host answers no UDP probe, large or small");
	else if (passage.tried && !is_black_hole(passage))
		add("packets of %u bytes reach its host", passage.arrived);
}

/* The port that a user knows is the peer's in a client, and ours in a server. */
static void add_tcp_state(const struct tcp_flow *tcp)
{
	char ends[64];

	snprintf(ends, sizeof(ends), "%s port %u (from port %u)", address_text(&tcp->peer),
		 ntohs(tcp->peer.sin_port), ntohs(tcp->local.sin_port));
	if (tcp->unacknowledged)
		add("%s has not acknowledged %u bytes after %u retransmission%s, at path MTU %u",
		    ends, tcp->unacknowledged, tcp->retries, plural(tcp->retries), tcp->path_mtu);
	else if (tcp->unsent && tcp->is_window_closed)
		add("%s has closed its TCP window, so its program is not reading", ends);
	else if (tcp->unsent)
		add("%u bytes for %s have not left this host, at path MTU %u", tcp->unsent, ends,
		    tcp->path_mtu);
	else
		add("%s has acknowledged all that we sent, and nothing more has come", ends);
}

/* Until a run has a partner, the connection may be anybody's. */
static struct passage probe_tcp_path(const struct tcp_flow *tcp, const struct partner *partner)
{
	if (tcp->peer.sin_addr.s_addr != partner->peer.s_addr)
		return (struct passage){ 0 };
	return path_probe(tcp->local.sin_addr, partner->peer,
			  MIN(tcp->path_mtu, tcp->segment_size + TCP_HEADERS), true);
}

static void add_tcp(const struct tcp_flow *tcp, const struct partner *partner)
{
	if (tcp->is_connecting) {
		add("%s port %u does not answer the TCP handshake, after %u retransmission%s",
		    address_text(&tcp->peer), ntohs(tcp->peer.sin_port), tcp->retries,
		    plural(tcp->retries));
		return;
	}

	const struct passage passage = probe_tcp_path(tcp, partner);

	add_black_hole(passage, tcp->peer.sin_addr);
	add_tcp_state(tcp);
	if (tcp->resent > tcp->retries && !is_black_hole(passage))
		add("%jd segments were sent again since it connected", (intmax_t)tcp->resent);
	add_passage(passage);
}

static uint32_t largest_roce_packet(uint32_t mtu)
{
	uint32_t payload = LARGEST_ROCE_MTU;

	while (payload > SMALLEST_ROCE_MTU && payload + ROCE_RESERVE > mtu)
		payload /= 2;
	return payload + ROCE_HEADERS;
}

/* On InfiniBand, IP packets would show only what IPoIB carries. */
static struct passage probe_rdma_path(const struct standstill *standstill)
{
	const struct partner *partner = &standstill->partner;
	char layer[32];

	if (!partner->peer.s_addr ||
	    !port_read_line(&standstill->flow.port, "link_layer", layer, sizeof(layer)) ||
	    strcmp(layer, "Ethernet") != 0)
		return (struct passage){ 0 };
	return path_probe(partner->local, partner->peer,
			  largest_roce_packet(path_mtu(partner->local, partner->peer)), false);
}

static void add_queue_pair(const struct standstill *standstill)
{
	const struct rdma_port *port = &standstill->flow.port;
	const struct port_losses *losses = &standstill->losses;
	const struct passage passage = probe_rdma_path(standstill);

	add_black_hole(passage, standstill->partner.peer);
	if (losses->in || losses->out)
		add("%s port %u counted %u retries or losses meanwhile (%s)", port->device,
		    port->number, MAX(losses->in, losses->out), losses->counter);
	else
		add("%s port %u counted no retries or losses meanwhile", port->device,
		    port->number);
	add_passage(passage);
}

static void add_evidence(const struct standstill *standstill)
{
	const struct net_flow *flow = &standstill->flow;
	const bool has_flow = standstill->has_flow && standstill->partner.carrier != CARRIER_MEMORY;

	if (callee.any.sa_family != AF_UNSPEC &&
	    !(has_flow && flow->is_tcp && flow->tcp.is_connecting))
		add("%s port %ju has not answered", address_text(&callee),
		    (uintmax_t)callee_qualifier);
	else if (has_flow && !flow->is_tcp)
		add_queue_pair(standstill);
	else if (has_flow && (standstill->partner.carrier != CARRIER_RDMA || flow->tcp.retries))
		add_tcp(&flow->tcp, &standstill->partner);
}

const char *stall_timeout_words(double limit, const char *what)
{
	const struct standstill standstill = progress_standstill();

	begin_words("");
	add("timed out after %g s waiting for %s", limit + standstill.allowance, what);
	separator = ": ";
	add_evidence(&standstill);
	return words;
}

static bool has_stalled(const struct standstill *standstill)
{
	return standstill->seconds >= fmin(SHORTEST_STALL, common_options.timeout / 2);
}

static const char *add_stall(const struct standstill *standstill)
{
	if (has_stalled(standstill)) {
		add("nothing had moved for %.0f s", ceil(standstill->seconds));
		separator = ": ";
		add_evidence(standstill);
	}
	return words;
}

const char *stall_loss_words(const char *what)
{
	const struct standstill standstill = progress_standstill();

	begin_words("");
	add("%s while we waited for %s",
	    has_stalled(&standstill) ? "the connection was lost" : "the peer disconnected or died",
	    what);
	return add_stall(&standstill);
}

const char *stall_ending_words(void)
{
	const struct standstill standstill = progress_standstill();

	begin_words("; ");
	return add_stall(&standstill);
}

const char *stall_call_words(void)
{
	begin_words(", ");
	if (callee.any.sa_family != AF_UNSPEC)
		add("at %s port %ju", address_text(&callee), (uintmax_t)callee_qualifier);
	return words;
}
