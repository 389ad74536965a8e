/*
 * The stack on the public DAT API, so it runs on any DAT library. The caller opens the adapter and
 * connects; a DAT_EP_HANDLE is a struct link *. Any failure ends in give_up.
 */
#ifndef TOOLS_MEASURE_ON_DAT_H
#define TOOLS_MEASURE_ON_DAT_H

#include "tools/lib/objects.h"

/* MUST(dat_pz_free, pz) gives up unless the call succeeds. */
#define MUST(function, ...) on_dat_must(#function, function(__VA_ARGS__))
void on_dat_must(const char *function, DAT_RETURN code);

/* Uses their open adapter, and adds its EVDs to them. `waits` sleeps instead of polling. */
void on_dat_use(struct objects *objects, bool waits);
/* For connection requests and connection events. */
DAT_EVD_HANDLE on_dat_connection_evd(void);
DAT_EVD_HANDLE on_dat_lane(unsigned int lane);

/* A new endpoint for the measures. It is freed with the objects of on_dat_use, or with these. */
DAT_EP_HANDLE on_dat_endpoint(void);
DAT_EP_HANDLE on_dat_endpoint_in(struct objects *objects);

/* The endpoint's next connection event. Those of others are dropped, and requests are rejected. */
DAT_EVENT on_dat_next_event(DAT_EP_HANDLE ep, const char *what);

/* One end disconnects, and gets the microseconds until its event. The other end awaits that. */
double on_dat_disconnect(DAT_EP_HANDLE ep);
void on_dat_await_disconnect(DAT_EP_HANDLE ep);
/* Drops the completions that an ended connection left. Those two calls do it themselves. */
void on_dat_drain(void);

/* Frees the objects, and closes the adapter with all that is left. Microseconds for the close. */
double on_dat_close(void);

#endif
