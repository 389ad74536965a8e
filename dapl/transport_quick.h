/*
 * The quick path: what a polled transport adds to transport.h so that its commonest calls are
 * compiled into the core's. The provider builds core/quick.c with TRANSPORT_QUICK naming the
 * header that defines these, inline. Locks are as for their kin in transport.h.
 *
 *   quick_can_request(ep)     whether quick_request may be used
 *   quick_request(ep, token, segment, remote, length)
 *                             posts a send, or with `remote` a write, of one segment that is not
 *                             empty. It may be a cancellation point, once the request is queued:
 *   quick_resume(ep)          then finishes the post, as the thread unwinds
 *   quick_receive(ep, token, segment)
 *   quick_error(result)       the errno value, or 0, for a post that did not return 0
 *
 *   quick_source(cq)          what to poll, or NULL if only transport_cq_poll will do
 *   quick_poll(source, completions, room)       fills in quick_completions, and counts them
 *   quick_is_plain(done)      a success, with no immediate data or invalidation
 *   quick_token(done), quick_length(done)
 *   quick_translate(cq, done, completion)       for any other; false if it is not the core's
 */
#ifndef DAPL_TRANSPORT_QUICK_H
#define DAPL_TRANSPORT_QUICK_H

#include TRANSPORT_QUICK

#endif
