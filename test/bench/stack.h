/*
 * What a contender provides. The measures are written once, on these calls, and linked with DAT,
 * with raw verbs, with raw sockets, with UCX or with libfabric. Any failure ends the
 * program.
 */
#ifndef TEST_BENCH_STACK_H
#define TEST_BENCH_STACK_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	MAX_LANES = 2, /* a lane is the queue for the completions of some links */
};

struct link; /* one end of a connection */

struct memory {
	uint8_t *bytes;
	uint32_t size;
	uint32_t local_key;
	uint32_t remote_key;
	void *region;
};

struct target {
	uint64_t address;
	uint64_t key;
};

enum news {
	NEWS_ESTABLISHED,
	NEWS_DISCONNECTED
};

enum outcome {
	NOTHING_YET,
	SENT,
	RECEIVED
};

/* Then both ends listen, both connect, and there is no news. */
extern const bool stack_is_connectionless;

/* The adapter alone; and then all else that links with queues of `depth` need. */
void stack_open(void);
void stack_prepare(unsigned int links, unsigned int depth);
/* As abruptly as it can, with these links still up. */
void stack_close(struct link **links, unsigned int count);

void stack_listen(uint16_t port);
struct link *stack_connect(const struct sockaddr_in *peer, unsigned int lane);
/* Accepts into `lane` whoever calls meanwhile. */
enum news stack_await(unsigned int lane, struct link **link);

void stack_register(struct memory *memory);
void stack_post_receive(struct link *link, const struct memory *memory);
void stack_send(struct link *link, const struct memory *memory);
void stack_write(struct link *link, const struct memory *memory, const struct target *target);
void stack_read(struct link *link, const struct memory *memory, const struct target *target);
enum outcome stack_poll(unsigned int lane);
enum outcome stack_wait(unsigned int lane);

/* Only DAT and raw verbs have these. */
void stack_disconnect(struct link *link);
void stack_free(struct link *link);
void stack_deregister(struct memory *memory);

#endif
