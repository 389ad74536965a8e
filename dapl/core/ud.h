/*
 * Datagram endpoints and their look-ups. Such an endpoint leaves UNCONNECTED with its first
 * look-up, as in OFA DAPL, and then keeps its state unless it fails. Each look-up goes through the
 * state table by itself, as a connection that ends as soon as it is made.
 */
#ifndef DAPL_CORE_UD_H
#define DAPL_CORE_UD_H

#include "dapl/core/connection.h"

/* ---- Under the control lock ---- */

/* `request` is the caller's private data, which the outcome shows again. */
DAT_RETURN ud_accept(struct ep *ep, enum ep_input input, const struct trace_call *call,
		     struct transport_caller *caller, struct private_data request,
		     struct private_data data);
DAT_RETURN ud_connect(struct ep *ep, const struct trace_call *call, DAT_TIMEOUT timeout,
		      struct private_data data);

/* The endpoint's oldest unfinished look-up, if it is one that we began. Otherwise NULL. */
const struct trace_call *ud_oldest_call(const struct ep *ep, enum connect_stage *stage);

/* Gives each unfinished look-up the outcome that the table has for `input`. */
void ud_end_lookups(struct ep *ep, enum ep_input input, const char *cause);
/* Frees the handles, and what finished look-ups have kept. None may be unfinished. */
void ud_forget(struct ep *ep);

/* ---- Under the EVD's lock ---- */

/* Fills in the extension data of a request's or a look-up's event, which is being taken. */
void ud_describe_event(const struct event *event, DAT_IB_EXTENSION_EVENT_DATA *extension);

/* ---- With no lock held ---- */

/* Readies an endpoint that has made no look-up, so that it can send with another's handle. */
DAT_RETURN ud_start_sender(DAT_EP_HANDLE handle);

DAT_RETURN ud_free_context(DAT_EP_HANDLE handle, uintptr_t context);
DAT_RETURN ud_free_handle(DAT_EP_HANDLE handle, const DAT_IB_ADDR_HANDLE *given);

#endif
