/* The posts that come by way of other calls. */
#ifndef DAPL_CORE_POST_H
#define DAPL_CORE_POST_H

#include "dapl/core/ep.h"

/* Under the control lock. */
DAT_RETURN post_bind(struct ep *ep, struct transport_request *request, DAT_RMR_HANDLE rmr,
		     DAT_RMR_COOKIE cookie);

DAT_RETURN post_write_immediate(DAT_EP_HANDLE handle, DAT_COUNT count,
				const DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
				const DAT_RMR_TRIPLET *remote, uint32_t immediate,
				DAT_COMPLETION_FLAGS flags);

/* `request` comes with its operation, operands and flags. */
DAT_RETURN post_atomic(DAT_EP_HANDLE handle, struct transport_request *request,
		       const DAT_LMR_TRIPLET *result, DAT_DTO_COOKIE cookie,
		       const DAT_RMR_TRIPLET *remote);

DAT_RETURN post_datagram(DAT_EP_HANDLE handle, DAT_COUNT count, const DAT_LMR_TRIPLET *segments,
			 const DAT_IB_ADDR_HANDLE *to, DAT_DTO_COOKIE cookie,
			 DAT_COMPLETION_FLAGS flags);

#endif
