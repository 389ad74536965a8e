/*
 * What a contender provides besides the transfers of tools/measure/stack.h: its adapter and its
 * connections. Any failure ends the program.
 */
#ifndef TEST_BENCH_CONTENDER_H
#define TEST_BENCH_CONTENDER_H

#include <netinet/in.h>
#include <stdbool.h>

#include "tools/measure/stack.h"

enum news {
	NEWS_ESTABLISHED,
	NEWS_DISCONNECTED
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

/* Only DAT and raw verbs have these. */
void stack_disconnect(struct link *link);
void stack_free(struct link *link);

#endif
