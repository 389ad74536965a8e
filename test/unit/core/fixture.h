/* An adapter on the scripted transport, with one PZ and one EVD, for the suites of this folder. */
#ifndef TEST_UNIT_CORE_FIXTURE_H
#define TEST_UNIT_CORE_FIXTURE_H

#include "test/unit/core/scripted.h"
#include "test/unit/unit.h"

#define OK(call) ck_assert_uint_eq(call, DAT_SUCCESS)

enum {
	PORT = 1
};

static DAT_IA_HANDLE ia;
static DAT_EVD_HANDLE async_evd, evd;
static DAT_PZ_HANDLE pz;

static inline void open_scripted(DAT_COUNT evd_length, DAT_EVD_FLAGS evd_flags)
{
	OK(scripted_open(&async_evd, &ia));
	OK(dat_pz_create(ia, &pz));
	OK(dat_evd_create(ia, evd_length, NULL, evd_flags, &evd));
}

static inline void close_adapter(void)
{
	OK(dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG));
	ck_assert_int_eq(script.live_objects, 0);
}

static inline DAT_RETURN try_connect(DAT_EP_HANDLE caller)
{
	struct sockaddr_in peer = { .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	return dat_ep_connect(caller, (DAT_IA_ADDRESS_PTR)&peer, PORT, DAT_TIMEOUT_INFINITE, 0,
			      NULL, 0, 0);
}

#endif
