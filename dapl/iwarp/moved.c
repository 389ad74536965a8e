/* Tells the core whether an endpoint's requests are getting anywhere. */
#include "dapl/iwarp/conn.h"

uint64_t transport_progress(struct transport_ep *ep)
{
	lock_take(&ep->lock);
	const struct tx_cursor *cursor = &ep->tx.cursor;
	uint64_t messages = cursor->sends + cursor->reads + ep->tx.reads_answered;
	uint32_t bytes = cursor->offset + ep->rx.response_offset;

	lock_drop(&ep->lock);
	return messages << 32 | bytes;
}
