/* Asks the kernel what "rdma resource show qp" does. That needs no privilege. */
#include "tools/lib/flow.h"

#include <linux/netlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From rdma/rdma_netlink.h, which older systems lack. */
enum {
	RDMA_PROTOCOL = 20,
	GET_DEVICES = 5 << 10 | 1,
	GET_QUEUE_PAIRS = 5 << 10 | 10,
	RELIABLE = 2, /* a type of queue pair */
};

enum field {
	DEVICE_INDEX = 1,
	DEVICE_NAME = 2,
	PORT_NUMBER = 3,
	QUEUE_PAIRS = 19,
	QP_NUMBER = 21,
	RECEIVE_PSN = 23,
	SEND_PSN = 24,
	QP_TYPE = 26,
	CREATOR = 28,
};

struct span {
	const uint8_t *bytes;
	size_t size;
};

struct search {
	flow_visitor *visit;
	void *context;
};

typedef void answer_reader(struct span answer, const struct search *search);

/* Takes the first attribute off the list. */
static bool take(struct span *list, int *type, struct span *value)
{
	struct nlattr head;

	if (list->size < sizeof(head))
		return false;
	memcpy(&head, list->bytes, sizeof(head));
	if (head.nla_len < sizeof(head) || head.nla_len > list->size)
		return false;

	size_t step = MIN((size_t)NLA_ALIGN(head.nla_len), list->size);

	*type = head.nla_type & NLA_TYPE_MASK;
	*value = (struct span){ list->bytes + sizeof(head), head.nla_len - sizeof(head) };
	*list = (struct span){ list->bytes + step, list->size - step };
	return true;
}

static struct span find(struct span list, enum field wanted)
{
	struct span value;

	for (int type; take(&list, &type, &value);)
		if (type == (int)wanted)
			return value;
	return (struct span){ (const uint8_t *)"", 0 };
}

/* 0 if it is absent. */
static uint32_t number_in(struct span list, enum field wanted)
{
	const struct span value = find(list, wanted);
	uint32_t number = value.size == 1 ? value.bytes[0] : 0;

	if (value.size == sizeof(number))
		memcpy(&number, value.bytes, sizeof(number));
	return number;
}

/* The kernel makes each part of its answer as we read the one before, so this never waits. */
static void read_answers(int fd, answer_reader *read_answer, const struct search *search)
{
	struct nlmsghdr room[16384 / sizeof(struct nlmsghdr)];

	for (ssize_t left; (left = recv(fd, room, sizeof(room), MSG_DONTWAIT)) > 0;)
		for (struct nlmsghdr *head = room; NLMSG_OK(head, (size_t)MAX(left, 0));
		     head = NLMSG_NEXT(head, left))
			if (head->nlmsg_type >= NLMSG_MIN_TYPE)
				read_answer(
					(struct span){ NLMSG_DATA(head), NLMSG_PAYLOAD(head, 0) },
					search);
}

static void ask(uint16_t question, uint32_t device, answer_reader *read_answer,
		const struct search *search)
{
	const struct {
		struct nlmsghdr head;
		struct nlattr about;
		uint32_t device;
	} request = { { sizeof(request), question, NLM_F_REQUEST | NLM_F_DUMP, 0, 0 },
		      { sizeof(request.about) + sizeof(request.device), DEVICE_INDEX },
		      device };
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, RDMA_PROTOCOL);

	if (fd < 0)
		return;
	if (send(fd, &request, sizeof(request), 0) > 0)
		read_answers(fd, read_answer, search);
	close(fd);
}

/* The kernel names the thread that made a queue pair. */
static bool is_our_thread(uint32_t thread)
{
	return thread && syscall(SYS_tgkill, getpid(), (pid_t)thread, 0) == 0;
}

static void read_queue_pairs(struct span answer, const struct search *search)
{
	const struct span name = find(answer, DEVICE_NAME);
	struct span list = find(answer, QUEUE_PAIRS), entry;

	for (int type; take(&list, &type, &entry);) {
		struct net_flow flow = {
			.id = (uint64_t)number_in(answer, DEVICE_INDEX) << 32 |
			      number_in(entry, QP_NUMBER),
			.sent = number_in(entry, SEND_PSN),
			.received = number_in(entry, RECEIVE_PSN),
			.port.number = MAX(number_in(entry, PORT_NUMBER), 1),
		};

		snprintf(flow.port.device, sizeof(flow.port.device), "%.*s", (int)name.size,
			 (const char *)name.bytes);
		if (number_in(entry, QP_TYPE) == RELIABLE && (flow.sent || flow.received) &&
		    is_our_thread(number_in(entry, CREATOR)))
			search->visit(&flow, search->context);
	}
}

static void read_device(struct span answer, const struct search *search)
{
	ask(GET_QUEUE_PAIRS, number_in(answer, DEVICE_INDEX), read_queue_pairs, search);
}

void queue_pairs_visit(flow_visitor *visit, void *context)
{
	ask(GET_DEVICES, 0, read_device, &(struct search){ visit, context });
}
