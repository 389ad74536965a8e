#include "util/ping.h"

#include <errno.h>
#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <stdalign.h>
#include <string.h>

#include "util/descriptor.h"
#include "util/libc.h"

enum {
	REPORTS_FRAGMENT_SIZE = 25, /* IP_RECVFRAGSIZE, from Linux 4.10 */
	LONGEST_IP_HEADER = 60,
	MOST_STRAYS = 64, /* in one call, so that a flood cannot hold the caller */
};

/* How each packet starts. The rest is zeros. */
struct probe {
	struct icmphdr header; /* its sequence number is the size */
	uint32_t nonce;
};

static int set_option(const struct ping *ping, int name, int value)
{
	return setsockopt(ping->socket, IPPROTO_IP, name, &value, sizeof(value));
}

static bool aim(const struct ping *ping, struct in_addr source, struct in_addr peer)
{
	struct sockaddr_in from = { .sin_family = AF_INET, .sin_addr = source };
	struct sockaddr_in to = { .sin_family = AF_INET, .sin_addr = peer };

	return !set_option(ping, REPORTS_FRAGMENT_SIZE, true) &&
	       !set_option(ping, IP_MTU_DISCOVER, IP_PMTUDISC_DO) &&
	       !bind(ping->socket, (struct sockaddr *)&from, sizeof(from)) &&
	       !connect(ping->socket, (struct sockaddr *)&to, sizeof(to));
}

int ping_open(struct ping *ping, struct in_addr source, struct in_addr peer,
	      uint8_t type_of_service)
{
	if (!random_fill(&ping->nonce, sizeof(ping->nonce)))
		return errno;
	ping->socket = descriptor_open_ip(SOCK_DGRAM, IPPROTO_ICMP);
	ping->is_raw = ping->socket < 0;
	if (ping->is_raw)
		ping->socket = descriptor_open_ip(SOCK_RAW, IPPROTO_ICMP);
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
	size_t length = size - sizeof(struct iphdr);

	probe.header.checksum = checksum(&probe);
	memcpy(packet, &probe, sizeof(probe));
	/* A send that reports an earlier packet's error does nothing else. */
	if (send(ping->socket, packet, length, MSG_NOSIGNAL) < 0)
		send(ping->socket, packet, length, MSG_NOSIGNAL);
}

static uint16_t largest_fragment(struct msghdr *message)
{
	int fragment = 0;

	for (struct cmsghdr *control = CMSG_FIRSTHDR(message); control;
	     control = CMSG_NXTHDR(message, control))
		if (control->cmsg_type == REPORTS_FRAGMENT_SIZE)
			memcpy(&fragment, CMSG_DATA(control), sizeof(fragment));
	return (uint16_t)fragment;
}

/* A raw socket also gets the IP header, and every other ICMP packet from that host. */
static bool read_probe(const struct ping *ping, const uint8_t *packet, size_t length,
		       struct ping_answer *answer)
{
	size_t start = ping->is_raw ? (*packet & 0xf) * sizeof(uint32_t) : 0;
	struct probe probe;

	if (length < start + sizeof(probe))
		return false;
	memcpy(&probe, packet + start, sizeof(probe));
	answer->size = probe.header.un.echo.sequence;
	return probe.nonce == ping->nonce && probe.header.type == ICMP_ECHOREPLY;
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
		ssize_t length = recvmsg(ping->socket, &message, 0);

		if (length < 0 && errno == EAGAIN)
			break;
		if (length >= 0 && read_probe(ping, packet, (size_t)length, answer)) {
			answer->fragment = largest_fragment(&message);
			return true;
		}
	}
	return false;
}

void ping_close(const struct ping *ping)
{
	descriptor_close(ping->socket);
}
