/* The ports of rdma_cm and of TCP. This is OFA DAPL's rule, since peers must agree on it. */
#include "dapl/ip.h"

const uint16_t ip_last_free_port = UINT16_MAX;

uint16_t ip_port(DAT_CONN_QUAL qualifier)
{
	return (uint16_t)(qualifier <= UINT16_MAX ? qualifier : 33534 + qualifier % 32001);
}
