#include "util/ping.h"

#include <errno.h>
#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>
#include <stdalign.h>
#include <string.h>
#include <time.h>

#include <linux/errqueue.h> /* after time.h, which it needs */

#include "util/descriptor.h"
#include "util/libc.h"

enum {
	CLOSED_PORT = 33434,        /* traceroute's */
	REPORTS_FRAGMENT_SIZE = 25, /* IP_RECVFRAGSIZE, from Linux 4.10 */
	LONGEST_IP_HEADER = 60,
	MOST_STRAYS = 64, /* in one call, so that a flood cannot hold the caller */
};

/* How each packet starts, of every kind. The rest is zeros. */
struct probe {
	struct icmphdr header; /* its sequence number is the size */
	uint32_t nonce;
};

static const struct {
	int type;
	int protocol;
	uint16_t headers; /* that the kernel adds */
} kinds[PING_KINDS] = {
	[PING_ECHO] = { SOCK_DGRAM, IPPROTO_ICMP, sizeof(struct iphdr) },
	[PING_RAW_ECHO] = { SOCK_RAW, IPPROTO_ICMP, sizeof(struct iphdr) },
	[PING_CLOSED_PORT] = { SOCK_DGRAM, IPPROTO_UDP,
			       sizeof(struct iphdr) + sizeof(struct udphdr) },
};

static int set_option(const struct ping *ping, int name, int value)
{
	return setsockopt(ping->socket, IPPROTO_IP, name, &value, sizeof(value));
}

static bool aim(const struct ping *ping, struct in_addr source, struct in_addr peer)
{
	struct sockaddr_in from = { .sin_family = AF_INET, .sin_addr = source };
	struct sockaddr_in to = { .sin_family = AF_INET,
				  .sin_addr = peer,
				  .sin_port = htons(CLOSED_PORT) };

	set_option(ping, REPORTS_FRAGMENT_SIZE, true);
	return !set_option(ping, IP_RECVERR, ping->kind == PING_CLOSED_PORT) &&
	       !set_option(ping, IP_MTU_DISCOVER, IP_PMTUDISC_DO) &&
	       !bind(ping->socket, (struct sockaddr *)&from, sizeof(from)) &&
	       !connect(ping->socket, (struct sockaddr *)&to, sizeof(to));
}

int ping_open(struct ping *ping, struct in_addr source, struct in_addr peer,
	      uint8_t type_of_service)
{
	if (!random_fill(&ping->nonce, sizeof(ping->nonce)))
		return errno;
	for (ping->kind = PING_ECHO; ping->kind < PING_KINDS; ping->kind++) {
		ping->socket =
			descriptor_open_ip(kinds[ping->kind].type, kinds[ping->kind].protocol);
		if (ping->socket >= 0)
			break;
	}
	if (ping->socket >= 0 && !set_option(ping, IP_TOS, type_of_service) &&
	    aim(ping, source, peer))
		return 0;
	int error = errno;

	if (ping->socket >= 0)
		ping_close(ping);
	return error;
}

static uint16_t checksum(const struct probe *probe)
{
	uint16_t words[sizeof(*probe) / sizeof(uint16_t)];
	uint32_t sum = 0;

	memcpy(words, probe, sizeof(words));
	for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
		sum += words[i];
	while (sum > UINT16_MAX)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	return (uint16_t)~sum;
}

void ping_send(const struct ping *ping, uint16_t size)
{
	uint8_t packet[PING_MOST_SIZE] = { 0 };
	struct probe probe = { .header = { .type = ICMP_ECHO, .un.echo.sequence = size },
			       .nonce = ping->nonce };
	size_t length = size - kinds[ping->kind].headers;

	probe.header.checksum = checksum(&probe);
	memcpy(packet, &probe, sizeof(probe));
	/* A send that reports an earlier packet's error does nothing else. */
	if (send(ping->socket, packet, length, MSG_NOSIGNAL) < 0)
		send(ping->socket, packet, length, MSG_NOSIGNAL);
}

/* False if it says that the packet was too large, and so is no answer. */
static bool read_controls(struct msghdr *message, struct ping_answer *answer)
{
	struct sock_extended_err error = { 0 };
	int fragment = 0;

	for (struct cmsghdr *control = CMSG_FIRSTHDR(message); control;
	     control = CMSG_NXTHDR(message, control)) {
		if (control->cmsg_type == REPORTS_FRAGMENT_SIZE)
			memcpy(&fragment, CMSG_DATA(control), sizeof(fragment));
		if (control->cmsg_type == IP_RECVERR)
			memcpy(&error, CMSG_DATA(control), sizeof(error));
	}
	answer->fragment = (uint16_t)fragment;
	return error.ee_errno != EMSGSIZE;
}

/* A raw socket also gets the IP header, and every other ICMP packet from that host. */
static bool read_probe(const struct ping *ping, const uint8_t *packet, size_t length,
		       struct ping_answer *answer)
{
	size_t start = ping->kind == PING_RAW_ECHO ? (*packet & 0xf) * sizeof(uint32_t) : 0;
	struct probe probe;

	if (length < start + sizeof(probe))
		return false;
	memcpy(&probe, packet + start, sizeof(probe));
	answer->size = probe.header.un.echo.sequence;
	return probe.nonce == ping->nonce &&
	       (ping->kind == PING_CLOSED_PORT || probe.header.type == ICMP_ECHOREPLY);
}

bool ping_receive(const struct ping *ping, struct ping_answer *answer)
{
	for (int i = 0; i < MOST_STRAYS; i++) {
		uint8_t packet[LONGEST_IP_HEADER + sizeof(struct probe)] = { 0 };
		alignas(struct cmsghdr) uint8_t controls[256];
		struct msghdr message = { .msg_iov = &(struct iovec){ packet, sizeof(packet) },
					  .msg_iovlen = 1,
					  .msg_control = controls,
					  .msg_controllen = sizeof(controls) };
		ssize_t length = recvmsg(ping->socket, &message,
					 ping->kind == PING_CLOSED_PORT ? MSG_ERRQUEUE : 0);

		if (length < 0 && errno == EAGAIN)
			break;
		if (length >= 0 && read_controls(&message, answer) &&
		    read_probe(ping, packet, (size_t)length, answer))
			return true;
	}
	return false;
}

void ping_close(const struct ping *ping)
{
	descriptor_close(ping->socket);
}
