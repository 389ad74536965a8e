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

/* Middleware copies a bare sockaddr. A port address of ucm is longer, so its end is then junk. */
static inline union passed_address pass_address(const struct sockaddr *given)
{
	union passed_address passed;

	memset(&passed, 0xa5, sizeof(passed));
	passed.bare = *given;
	return passed;
}

#endif
