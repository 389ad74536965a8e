/* Finds which packet sizes reach a host and come back, by sending it echo requests. */
#ifndef UTIL_PING_H
#define UTIL_PING_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	PING_LEAST_SIZE = 64,
	PING_MOST_SIZE = 4352,
};

struct ping {
	int socket; /* readable when an answer waits */
	bool is_raw;
	uint32_t nonce;
};

/* Sizes are those of whole IP packets. */
struct ping_answer {
	uint16_t size;     /* of the packet that it answers */
	uint16_t fragment; /* the largest that it came back in, or 0 if it came whole */
};

/* Returns 0 or an errno value. It fails if the process may not ping, and before Linux 4.10. */
int ping_open(struct ping *ping, struct in_addr source, struct in_addr peer,
	      uint8_t type_of_service);
/* A packet that this host's own route cannot carry is lost like any other. */
void ping_send(const struct ping *ping, uint16_t size);
/* False if none waits. It never blocks. */
bool ping_receive(const struct ping *ping, struct ping_answer *answer);
void ping_close(const struct ping *ping);

#endif
