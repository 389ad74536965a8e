/* A post of one segment must respect the adapter's limits on length, as a longer vector does. */
#define TOPIC "lengths"
#include "test/system/host/traffic.h"

CASE(one_segment_beyond_the_adapters_limit_is_refused)
{
	struct pair pair = connected_pair();
	struct buffer buffer = make_buffer(PAGE);
	DAT_LMR_TRIPLET segment = all_of(&buffer);

	segment.segment_length = adapter.limits.max_message_size + 1;
	FAILS(post_send(&pair.active, segment, 0), DAT_LENGTH_ERROR);
	segment.segment_length = adapter.limits.max_rdma_size + 1;
	FAILS(post_write(&pair.active, segment, remote_all(&buffer), 0), DAT_LENGTH_ERROR);
	FAILS(post_read(&pair.active, segment, remote_all(&buffer), 0), DAT_LENGTH_ERROR);
	exchange(&pair);
}
