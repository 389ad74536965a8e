/*
 * The four calls that have a quick path. Each general_ function handles every case, and is the
 * api_ function too unless the provider links quick.c.
 */
#ifndef DAPL_CORE_QUICK_H
#define DAPL_CORE_QUICK_H

#include "dapl/core/api.h"

#define UNLESS_QUICK(call) \
	extern __typeof__(general_##call) api_##call __attribute__((weak, alias("general_" #call)))

__typeof__(api_ep_post_send) general_ep_post_send;
__typeof__(api_ep_post_recv) general_ep_post_recv;
__typeof__(api_ep_post_rdma_write) general_ep_post_rdma_write;
__typeof__(api_evd_dequeue) general_evd_dequeue;

#endif
