#include "tools/lib/path_probe.h"

#include "tools/lib/timing.h"
#include "util/route.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	TRACEROUTE_PORT = 33434,
	HEADERS = 28, /* IP and UDP */
	TRIES = 3,    /* of the full size, so that a chance loss is not taken for a black hole */
	ANSWER_MS = 150,
	MEMOS = 16,
};

/* A host regains one of its six answers in each second. */
static const double MEMO_SECONDS = 6;

/* The usual MTUs of Ethernet, its tunnels and RoCE, and a packet that any link can carry. */
static const uint32_t SMALLER[] = { 9000, 4200, 1500, 1492, 1450, 1400, 1280, 1000, 576, 64 };

#define SIZES (1 + sizeof(SMALLER) / sizeof(*SMALLER))

/* An error does not say which datagram it answers, so each size has a socket. The largest is first.
 */
struct probes {
	bool adapts;
	size_t count;
	uint32_t sizes[SIZES];
	struct pollfd sockets[SIZES];
};

static int open_towards(struct in_addr source, struct in_addr peer)
{
	const struct sockaddr_in from = { .sin_family = AF_INET, .sin_addr = source };
	const struct sockaddr_in to = { AF_INET, htons(TRACEROUTE_PORT), peer, { 0 } };
	const int whole = IP_PMTUDISC_DO;
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || (setsockopt(fd, IPPROTO_IP, IP_MTU_DISCOVER, &whole, sizeof(whole)) == 0 &&
		       bind(fd, (const struct sockaddr *)&from, sizeof(from)) == 0 &&
		       connect(fd, (const struct sockaddr *)&to, sizeof(to)) == 0))
		return fd;
	close(fd);
	return -1;
}

static uint32_t mtu_of(int fd)
{
	int mtu = 0;

	getsockopt(fd, IPPROTO_IP, IP_MTU, &mtu, &(socklen_t){ sizeof(mtu) });
	return (uint32_t)mtu;
}

uint32_t path_mtu(struct in_addr source, struct in_addr peer)
{
	int fd = open_towards(source, peer);

	if (fd < 0)
		return 0;

	uint32_t mtu = mtu_of(fd);

	close(fd);
	return mtu;
}

static void add_size(struct probes *probes, uint32_t size, int fd)
{
	probes->sizes[probes->count] = size;
	probes->sockets[probes->count++] = (struct pollfd){ .fd = fd };
}

/* A send takes the socket's error, so that may be how we learn of an earlier answer. */
static bool send_one(const struct probes *probes, size_t which)
{
	static char zeros[UINT16_MAX];

	return send(probes->sockets[which].fd, zeros, probes->sizes[which] - HEADERS, 0) < 0 &&
	       errno == ECONNREFUSED;
}

static bool is_answered(const struct probes *probes, size_t which)
{
	int error = 0;

	getsockopt(probes->sockets[which].fd, SOL_SOCKET, SO_ERROR, &error,
		   &(socklen_t){ sizeof(error) });
	return error == ECONNREFUSED;
}

static bool full_size_arrives(struct probes *probes)
{
	poll(probes->sockets, 1, ANSWER_MS);
	if (is_answered(probes, 0))
		return true;

	const uint32_t mtu = mtu_of(probes->sockets[0].fd);

	if (probes->adapts && mtu >= HEADERS)
		probes->sizes[0] = MIN(probes->sizes[0], mtu);
	return false;
}

/* Linux gives a host only six such answers at a time, so the larger packets must go first. */
static uint32_t largest_to_arrive(struct probes *probes)
{
	for (int i = 0; i < TRIES; i++)
		if (send_one(probes, 0) || full_size_arrives(probes))
			return probes->sizes[0];
	for (size_t i = 0; i < probes->count; i++)
		if (send_one(probes, i))
			return probes->sizes[i];
	if (full_size_arrives(probes))
		return probes->sizes[0];
	for (size_t i = 0; i < probes->count; i++)
		if (is_answered(probes, i))
			return probes->sizes[i];
	return 0;
}

static struct passage probe(struct in_addr source, struct in_addr peer, uint32_t size, bool adapts)
{
	struct probes probes = { .adapts = adapts };
	struct route route;

	if (size < HEADERS || size > UINT16_MAX || route_find(source, peer, 0, &route) ||
	    (route.kind != ROUTE_DIRECT && route.kind != ROUTE_GATEWAY))
		return (struct passage){ 0 };
	add_size(&probes, size, open_towards(source, peer));
	if (probes.sockets[0].fd < 0)
		return (struct passage){ 0 };
	for (size_t i = 0; i < SIZES - 1; i++)
		if (SMALLER[i] < size)
			add_size(&probes, SMALLER[i], open_towards(source, peer));

	const uint32_t arrived = largest_to_arrive(&probes);

	for (size_t i = 0; i < probes.count; i++)
		if (probes.sockets[i].fd >= 0)
			close(probes.sockets[i].fd);
	return (struct passage){ probes.sizes[0], arrived };
}

/* Threads stall together. If each probed, most would find the peer's answers used up. */
struct passage path_probe(struct in_addr source, struct in_addr peer, uint32_t size, bool adapts)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct memo {
		in_addr_t source, peer;
		uint32_t size;
		double good_until;
		struct passage passage;
	} memos[MEMOS];
	struct memo *memo = &memos[ntohl(peer.s_addr) % MEMOS];

	pthread_mutex_lock(&lock);
	if (memo->source != source.s_addr || memo->peer != peer.s_addr || memo->size != size ||
	    clock_now() > memo->good_until)
		*memo = (struct memo){ source.s_addr, peer.s_addr, size, clock_now() + MEMO_SECONDS,
				       probe(source, peer, size, adapts) };

	const struct passage passage = memo->passage;

	pthread_mutex_unlock(&lock);
	return passage;
}
