/*
 * The floor on TCP: bare bytes, one call a message, no framing. It has one link that carries data
 * and one thread. Its writes and reads are the floor on one host: the kernel's copy between two
 * processes, with the process id as the key.
 */
#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "test/bench/bench.h"

const struct measure *const stack_measures[] = { transfer_measures, scale_measures,
						 pattern_measures, NULL };
const bool stack_is_connectionless = false;

struct link {
	int fd;
};

static struct link *all_links;
static unsigned int made, announced, ended;
static int listener = -1;

static unsigned int unreaped_sends;
static struct {
	int fd;
	struct memory receives[2 * MAX_RECEIVES]; /* a ring */
	unsigned int posted, done;
	size_t filled; /* of the oldest */
} inbox;

static long must(const char *what, long result)
{
	if (result < 0)
		give_up("%s: %s", what, strerror(errno));
	return result;
}

static int open_socket(void)
{
	int fd = (int)must("socket", socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)), on = 1;

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	return fd;
}

void stack_open(void)
{
	made = announced = ended = 0;
}

void stack_prepare(unsigned int links, unsigned int depth)
{
	(void)depth;
	all_links = allocate(links, sizeof(*all_links));
}

void stack_close(struct link **links, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		close(links[i]->fd);
}

void stack_listen(uint16_t port)
{
	struct sockaddr_in address = settings.server;

	address.sin_port = htons(port);
	listener = open_socket();
	must("bind", bind(listener, (struct sockaddr *)&address, sizeof(address)));
	must("listen", listen(listener, SOMAXCONN));
}

/* Waiting for the server's byte is the least handshake, and keeps within the backlog. */
struct link *stack_connect(const struct sockaddr_in *peer, unsigned int lane)
{
	struct link *link = &all_links[made++];
	char greeting;

	(void)lane;
	link->fd = open_socket();
	must("connect", connect(link->fd, (const struct sockaddr *)peer, sizeof(*peer)));
	must("recv", recv(link->fd, &greeting, 1, 0));
	return link;
}

/* Once the measure's links are all there, they end in order, but for the first. */
enum news stack_await(unsigned int lane, struct link **link)
{
	char byte = 0;

	(void)lane;
	if (made > settings.count && announced == made) {
		*link = &all_links[++ended];
		must("recv", recv((*link)->fd, &byte, 1, 0));
		close((*link)->fd);
		return NEWS_DISCONNECTED;
	}
	if (announced == made) {
		all_links[made].fd =
			(int)must("accept", accept4(listener, NULL, NULL, SOCK_CLOEXEC));
		must("send", send(all_links[made++].fd, &byte, 1, MSG_NOSIGNAL));
	}
	*link = &all_links[announced++];
	return NEWS_ESTABLISHED;
}

void stack_register(struct memory *memory)
{
	memory->remote_key = getpid();
}

void stack_deregister(struct memory *memory)
{
	(void)memory;
}

void stack_post_receive(struct link *link, const struct memory *memory)
{
	inbox.fd = link->fd;
	inbox.receives[inbox.posted++ % (2 * MAX_RECEIVES)] = *memory;
}

void stack_send(struct link *link, const struct memory *memory)
{
	for (size_t sent = 0; sent < memory->size;)
		sent += must("send", send(link->fd, memory->bytes + sent, memory->size - sent,
					  MSG_NOSIGNAL));
	unreaped_sends++;
}

static void copy(__typeof__(process_vm_readv) *call, const struct memory *memory,
		 const struct target *target)
{
	struct iovec local = { memory->bytes, memory->size };
	struct iovec remote = { (void *)(uintptr_t)target->address, memory->size };

	if (must("copy between processes", call((pid_t)target->key, &local, 1, &remote, 1, 0)) !=
	    memory->size)
		give_up("a copy between processes was cut short");
	unreaped_sends++;
}

void stack_write(struct link *link, const struct memory *memory, const struct target *target)
{
	(void)link;
	copy(process_vm_writev, memory, target);
}

void stack_read(struct link *link, const struct memory *memory, const struct target *target)
{
	(void)link;
	copy(process_vm_readv, memory, target);
}

static enum outcome take(int flags)
{
	if (unreaped_sends) {
		unreaped_sends--;
		return SENT;
	}
	const struct memory *oldest = &inbox.receives[inbox.done % (2 * MAX_RECEIVES)];
	ssize_t size =
		recv(inbox.fd, oldest->bytes + inbox.filled, oldest->size - inbox.filled, flags);

	if (size < 0 && errno == EAGAIN)
		return NOTHING_YET;
	if (must("recv", size) == 0)
		give_up("the peer has gone");
	inbox.filled = (inbox.filled + size) % oldest->size;
	inbox.done += !inbox.filled;
	return inbox.filled ? NOTHING_YET : RECEIVED;
}

enum outcome stack_poll(unsigned int lane)
{
	(void)lane;
	return take(MSG_DONTWAIT);
}

enum outcome stack_wait(unsigned int lane)
{
	(void)lane;
	return take(0);
}
