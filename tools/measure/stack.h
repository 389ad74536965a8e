/*
 * What the measures ask of a stack. They are written once, on these calls, and linked with DAT or,
 * in the benchmark, with raw verbs, raw sockets, UCX or libfabric. Any failure ends in give_up.
 */
#ifndef TOOLS_MEASURE_STACK_H
#define TOOLS_MEASURE_STACK_H

#include <stdint.h>

enum {
	MAX_LANES = 2, /* a lane is the queue for the completions of some links; measures use 0 */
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

enum outcome {
	NOTHING_YET,
	SENT, /* or written, or read */
	RECEIVED
};

/* Takes the bytes and the size, and fills in the rest. */
void stack_register(struct memory *memory);
void stack_deregister(struct memory *memory);

/* Raw sockets have no framing, so the measures give a receive exactly its message's size. */
void stack_post_receive(struct link *link, const struct memory *memory);
void stack_send(struct link *link, const struct memory *memory);
void stack_write(struct link *link, const struct memory *memory, const struct target *target);
void stack_read(struct link *link, const struct memory *memory, const struct target *target);

/* One try each: even stack_wait may return NOTHING_YET. To wait, call next_outcome of await.h. */
enum outcome stack_poll(unsigned int lane);
enum outcome stack_wait(unsigned int lane);

#endif
