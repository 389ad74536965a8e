/* Stream sockets for what tools say outside DAT. Every call obeys --timeout and Ctrl-C. */
#ifndef TOOLS_LIB_CHANNEL_H
#define TOOLS_LIB_CHANNEL_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>

/* Listens on a TCP port of every interface. The port can be used again at once. */
bool channel_listen(uint16_t port, int *listener);

/* Connects, trying again while the server is not there yet. */
bool channel_connect(struct sockaddr_in address, uint16_t port, int *fd);

/* For messages of a few hundred bytes, which go out in one piece. */
bool channel_send(int fd, const void *message, size_t size);
bool channel_receive(int fd, void *message, size_t size, const char *what);

#endif
