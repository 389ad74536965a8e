/*
 * The interface between the queue pairs and a handshake, which finds the device, listens, and
 * makes and ends connections. A verbs provider links exactly one handshake, from cm/.
 *
 * A handshake defines the cm_ functions below. It also defines the functions of transport.h that
 * only it can answer: those on addresses and qualifiers, transport_is_lingering, and all under
 * "Connections" (listen, connect, accept, reject and so on) except transport_disconnect.
 * Everything here runs under the control lock, unless it says otherwise.
 */
#ifndef DAPL_VERBS_CM_H
#define DAPL_VERBS_CM_H

#include "dapl/verbs/verbs.h"
#include "util/setting.h"

/* ---- What a handshake defines ---- */

/* The size of struct cm_adapter, which is allocated with the adapter. */
extern const size_t cm_adapter_size;
extern const enum setting_provider cm_settings; /* whose defaults apply */

/*
 * Finds the device and port that the instance data names, and calls adapter_start. To `info` it
 * adds the address, the provider's name and the private data sizes. It logs a failure as
 * transport_open must, and cm_close then follows.
 */
int cm_open(struct transport_adapter *adapter, const char *instance_data,
	    struct transport_info *info);
/* Leaves the loop. Then, at once or on another thread, frees the endpoints that cm_release kept
 * and calls adapter_free. */
void cm_close(struct transport_adapter *adapter);
/* The port's state, LID or GIDs have changed, so the adapter's address may have moved. */
void cm_check_address(struct transport_adapter *adapter);

/* The handshake sets an endpoint's `connection` in transport_connect or transport_accept. */

/*
 * Calls ep_halt, and tells the peer in the background. It may be called more than once. True if it
 * did not halt, because that would spoil an orderly close: the device then flushes by itself.
 */
bool cm_disconnect(struct cm_connection *connection, bool is_orderly);
/*
 * The core is destroying the endpoint, so disconnect if need be. The handshake frees the
 * connection when it is done with it. True if it keeps the endpoint, to call ep_free later.
 */
bool cm_release(struct cm_connection *connection);

/* ---- What a handshake calls ---- */

/* Opens and describes the device. On failure, `step` holds words that can follow "cannot". */
int adapter_start(struct transport_adapter *adapter, struct ibv_device *device, uint8_t port,
		  struct transport_info *info, const char **step);
/* Handles the device's pending events now, so that a queue pair's failure is known. */
void adapter_read_events(struct transport_adapter *adapter);
/* The core hears of it later, so `cause` must not change. */
void adapter_fail(struct transport_adapter *adapter, const char *cause);
/* Makes the descriptor non-blocking, and adds it to the adapter's loop. */
int adapter_watch(struct transport_adapter *adapter, struct loop_watch *watch, int descriptor,
		  void (*ready)(struct loop_watch *watch, uint32_t events));

/* A queue pair starts in INIT. This moves it on, with read depths lowered to the device's. */
int ep_modify(struct transport_ep *ep, struct ibv_qp_attr *attributes, int mask);
/* Stops the queue pair, so that it touches no more memory. */
void ep_halt(struct transport_ep *ep);
bool ep_has_failed(struct transport_ep *ep);

/* Takes a new or reset datagram queue pair all the way to ready-to-send. */
int datagram_qp_start(struct ibv_qp *qp, uint8_t port, uint16_t pkey_index);
int destination_create(struct transport_pz *pz, struct ibv_ah_attr *path,
		       struct transport_destination **destination);

/*
 * News for the core, from a loop callback. The core hears of one ending at most, and of nothing
 * after that. It may call transport_disconnect inside these two, so they must come last.
 */
void ep_established(struct transport_ep *ep, const void *data, uint32_t size);
void ep_ended(struct transport_ep *ep, enum transport_ending ending, const char *cause,
	      const void *data, uint32_t size);
/* Safe inside a transport_ call too. `cause` must be a constant. The first ending stands. */
void ep_end_later(struct transport_ep *ep, enum transport_ending ending, const char *cause);

/* The cause of an ending, as a constant string. */
static inline const char *cause_of(int error, const char *otherwise)
{
	return is_shortage(error) ? "this host is out of memory or RDMA resources" : otherwise;
}

/* Once the adapter is closed, these two need neither the lock nor the loop. */
void ep_free(struct transport_ep *ep);
void adapter_free(struct transport_adapter *adapter);

#endif
