/*
 * Finding a server that has a port address, which differs in every process. The server tells it to
 * anyone who connects to the TCP port with its qualifier's number, on any interface: the 8 bytes
 * "dapl-ng\0" and then the address's 28. An adapter with an IPv4 address needs none of this.
 */
#ifndef TOOLS_LIB_DIRECTORY_H
#define TOOLS_LIB_DIRECTORY_H

#include "tools/lib/address.h"
#include "tools/lib/objects.h"

/* Gives out the adapter's port address, if it has one, until the objects are freed. */
bool directory_open(struct objects *objects, DAT_CONN_QUAL qualifier);

/* Turns the IPv4 address of a server's host into one that the adapter can connect to. */
bool directory_ask(const struct adapter *adapter, DAT_CONN_QUAL qualifier, union address *server);

#endif
