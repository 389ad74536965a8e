/*
 * Calls within one host. Beside its TCP port, a listener has a Unix socket in the abstract
 * namespace, which only its own network namespace can reach. A caller of the same user sends its
 * MPA request there, with the memory that the connection is to use.
 *
 * Every step that can fail comes before the listener's program hears of the call, so the caller can
 * then start again over TCP. All of it runs under the control lock.
 */
#ifndef DAPL_TCP_LOCAL_H
#define DAPL_TCP_LOCAL_H

#include <netinet/in.h>

#include "dapl/tcp/stream.h"

/* A socket that is bound for this address, or -1. */
int local_bind(const struct sockaddr_in *address);

/* Sends the request and fills in `stream`, and the port in `own`. False if TCP must do. */
bool local_call(struct sockaddr_in *own, const struct sockaddr_in *listener,
		const struct iovec *request, struct stream *stream);
/* Whether the listener's program may have heard of the call. */
bool local_is_announced(const struct stream *stream);

/* Takes what comes before the request: the caller's memory and address. 0 or an errno value. */
int local_take_offer(struct stream *stream, struct sockaddr_in *caller);
void local_note_announced(struct stream *stream);

#endif
