/* An adapter's address, as middleware passes it from rank to rank. */
#ifndef TEST_SYSTEM_CONSUMERS_ADDRESS_H
#define TEST_SYSTEM_CONSUMERS_ADDRESS_H

#include <netinet/in.h>
#include <stdint.h>
#include <string.h>

union passed_address {
	struct sockaddr bare;
	uint8_t bytes[sizeof(struct sockaddr_in6)];
};

/*
 * Middleware copies a bare sockaddr, and whatever follows it is junk. That is enough for ucm on
 * InfiniBand. On RoCE, where the spare bytes of a port address are in use, all of it is needed.
 */
static inline union passed_address pass_address(const struct sockaddr *given)
{
	const size_t spare = 24;
	union passed_address passed;

	memset(&passed, 0xa5, sizeof(passed));
	passed.bare = *given;
	if (given->sa_family == AF_INET6 && ((const uint8_t *)given)[spare])
		memcpy(&passed, given, sizeof(passed));
	return passed;
}

#endif
