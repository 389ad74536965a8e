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

struct request {
	struct nlmsghdr head;
	struct rtmsg route;
	struct word_attribute attributes[3];
};

struct reply {
	struct nlmsghdr head;
	struct rtmsg route;
	uint8_t attributes[1024];
};

static struct word_attribute word(unsigned short type, uint32_t value)
{
	return (struct word_attribute){ { sizeof(struct word_attribute), type }, value };
}

/* The kernel answers during the send, so this never waits. */
static int ask(const struct request *request, struct reply *reply)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE);
	int error = 0;

	if (fd < 0)
		return errno;
	if (send(fd, request, sizeof(*request), 0) < 0 || recv(fd, reply, sizeof(*reply), 0) < 0)
		error = errno;
	close(fd);
	return error;
}

static struct route read_unicast(const struct reply *reply)
{
	struct route route = { .kind = ROUTE_DIRECT };
	int left = (int)RTM_PAYLOAD(&reply->head);

	for (const struct rtattr *attribute = (const void *)reply->attributes;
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
	const struct request request = {
		.head = { sizeof(request), RTM_GETROUTE, NLM_F_REQUEST, 0, 0 },
		.route = { .rtm_family = AF_INET, .rtm_dst_len = 32, .rtm_src_len = 32 },
		.attributes = { word(RTA_DST, peer.s_addr), word(RTA_SRC, source.s_addr),
				word(RTA_OIF, interface) },
	};
	struct reply reply = { 0 };
	int error = ask(&request, &reply);

	*route = (struct route){ .kind = ROUTE_NONE };
	if (error)
		return is_shortage(error) ? error : 0;
	if (reply.head.nlmsg_type != RTM_NEWROUTE || reply.head.nlmsg_len > sizeof(reply))
		return 0;
	if (reply.route.rtm_type == RTN_LOCAL)
		route->kind = ROUTE_LOCAL;
	else if (reply.route.rtm_type == RTN_UNICAST)
		*route = read_unicast(&reply);
	return 0;
}
