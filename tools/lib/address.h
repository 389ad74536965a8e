/* IPv4 addresses, which are all that the tools' protocols carry. */
#ifndef TOOLS_LIB_ADDRESS_H
#define TOOLS_LIB_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>

/* Looks up a host name or a dotted address. */
bool address_resolve(const char *host, struct sockaddr_in *address);

/* The dotted form of a sockaddr, or "unknown". Valid until this thread's next use. */
const char *address_text(const void *address);

#endif
