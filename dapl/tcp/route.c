#include "dapl/tcp/route.h"

#include <linux/rtnetlink.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/shortage.h"

struct word_attribute {
	struct rtattr head;
	uint32_t value;
};

struct question {
	struct nlmsghdr head;
	struct rtmsg route;
	struct word_attribute attributes[3];
};

struct answer {
	struct nlmsghdr head;
	struct rtmsg route;
	uint8_t attributes[1024];
};

static struct word_attribute word(unsigned short type, uint32_t value)
{
	return (struct word_attribute){ { sizeof(struct word_attribute), type }, value };
}

/* The kernel has answered by the time that the question is sent, so this never waits. */
static int ask(const struct question *question, struct answer *answer)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE);
	int error = 0;

	if (fd < 0)
		return errno;
	if (send(fd, question, sizeof(*question), 0) < 0 ||
	    recv(fd, answer, sizeof(*answer), 0) < 0)
		error = errno;
	close(fd);
	return error;
}

static struct route read_unicast(const struct answer *answer)
{
	struct route route = { .kind = ROUTE_DIRECT };
	int left = (int)RTM_PAYLOAD(&answer->head);

	for (const struct rtattr *attribute = (const void *)answer->attributes;
	     RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left)) {
		if (attribute->rta_type == RTA_OIF)
			memcpy(&route.interface, RTA_DATA(attribute), sizeof(route.interface));
		else if (attribute->rta_type == RTA_GATEWAY || attribute->rta_type == RTA_VIA)
			route.kind = ROUTE_GATEWAY;
	}
	return route;
}

int route_find(struct in_addr source, struct in_addr peer, unsigned int interface,
	       struct route *route)
{
	const struct question question = {
		.head = { sizeof(question), RTM_GETROUTE, NLM_F_REQUEST, 0, 0 },
		.route = { .rtm_family = AF_INET, .rtm_dst_len = 32, .rtm_src_len = 32 },
		.attributes = { word(RTA_DST, peer.s_addr), word(RTA_SRC, source.s_addr),
				word(RTA_OIF, interface) },
	};
	struct answer answer = { 0 };
	int error = ask(&question, &answer);

	*route = (struct route){ .kind = ROUTE_NONE };
	if (error)
		return is_shortage(error) ? error : 0;
	if (answer.head.nlmsg_type != RTM_NEWROUTE || answer.head.nlmsg_len > sizeof(answer))
		return 0;
	if (answer.route.rtm_type == RTN_LOCAL)
		route->kind = ROUTE_LOCAL;
	else if (answer.route.rtm_type == RTN_UNICAST)
		*route = read_unicast(&answer);
	return 0;
}
