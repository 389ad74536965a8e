#include "test/dapltest/matrix_traffic.h"

#include "tools/lib/pattern.h"

struct traffic traffic_of(const struct trial *trial)
{
	const uint32_t *values = trial->spec.values;

	return (struct traffic){
		.segments = values[AXIS_SEGMENTS],
		.segment_size = values[AXIS_SIZE],
		.bytes = values[AXIS_SEGMENTS] * values[AXIS_SIZE],
		.width = values[AXIS_ENDPOINTS],
	};
}

uint32_t traffic_serial(const struct traffic *traffic, const struct trial *trial, bool ours,
			unsigned lane)
{
	const unsigned round = traffic->turn * 2 + (ours == trial->is_server);

	return round * MAX_CASE_ENDPOINTS + lane;
}

/* The first byte names the lane, since some libraries do not report it for a shared queue. */
uint8_t *traffic_payload(struct traffic *traffic, size_t size, uint32_t seed, unsigned lane)
{
	pattern_fill_nonzero(traffic->scratch, size, seed);
	traffic->scratch[0] = (uint8_t)(lane + 1);
	return traffic->scratch;
}
