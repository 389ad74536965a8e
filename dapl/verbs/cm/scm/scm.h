/*
 * The scm handshake, in which each call has a TCP connection, on any interface. The socket stays
 * open as long as the connection, so a process that dies is noticed. The control lock guards all.
 */
#ifndef DAPL_VERBS_CM_SCM_SCM_H
#define DAPL_VERBS_CM_SCM_SCM_H

#include <sys/epoll.h>

#include "dapl/ip.h"
#include "dapl/verbs/cm/port/call.h"
#include "dapl/verbs/cm/port/neighbour.h"
#include "dapl/verbs/cm/scm/frame.h"

enum {
	/* A TCP port is this much above the port in an address, which is the qualifier. */
	PORT_OFFSET = 1000
};

struct cm_adapter {
	struct port port;
	struct neighbours neighbours; /* only on RoCE */
	struct in_addr address;
	uint64_t patience; /* for a request, in nanoseconds */
};

enum line_state {
	LINE_DOWN, /* it has no socket */
	LINE_DIALING,
	LINE_ASKING,
	LINE_ROUTING, /* it has the request or the reply, and waits for the way to its sender */
	LINE_ACCEPTING,
	LINE_CONNECTED,
};

/* A call, with its socket. */
struct line {
	struct cm_connection call;
	struct cm_adapter *cm;
	enum line_state state;
	struct loop_watch watch; /* it holds the socket */
	struct loop_timer timer;
	struct frame inbox;
	struct message own; /* the request or the reply */
	struct message heard;

	bool is_routable; /* the path leads to the peer's routable GID, and not to its first */
	struct list neighbour_link;
	const struct neighbour *settled; /* only inside `resume` */
	void (*resume)(struct line *line);

	/* The active side. */
	struct sockaddr_in peer;
	uint8_t retries;
	bool is_probing; /* with TCP's keepalives */
	int error;       /* that ended the latest attempt, or 0 while one is under way */
};

static inline uint16_t tcp_port(uint16_t port)
{
	return (uint16_t)(port + PORT_OFFSET);
}

/* socket.c. Those that return int give 0 or an errno value. */
int socket_open(void); /* or -1, with errno set */
void socket_probe(int socket, bool is_on);
int socket_send(int socket, const struct frame *frame, int flags);
int socket_send_request(int socket, const struct message *request);
/* Adds what has come, up to `most` bytes in all. EAGAIN if nothing has, and EPIPE at the end. */
int socket_receive(int socket, struct frame *frame, size_t most);

/* line.c */
struct line *line_create(const struct cm_connection *start); /* NULL if there is no memory */
void line_close(struct line *line);
struct message line_introduce(const struct line *line, enum message_operation operation,
			      const void *data, uint32_t size);
/* Adds the sender's address, once the call has its local port. */
void line_sign(const struct line *line, struct message *message);
/* For the sender of `heard`. After EINPROGRESS, `resume` is called, and calls this again. */
int line_make_ready(struct line *line, void (*resume)(struct line *line));
void lines_resume(struct neighbour *neighbour);
/* From a loop callback. The line may be freed inside these two. */
void line_established(struct line *line, const void *data, uint32_t size);
void line_fail(struct line *line, enum transport_ending ending, const char *cause);

#endif
