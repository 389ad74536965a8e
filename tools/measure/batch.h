/* A known number of operations of a stream. Only tools/measure includes this. */
#ifndef TOOLS_MEASURE_BATCH_H
#define TOOLS_MEASURE_BATCH_H

#include "tools/measure/measure.h"

/* The seconds until each end had its data, by its own clock; 0 for one that was to get none. */
struct batch_times {
	double to_server, to_client;
};

/* The client asks for a batch with a note of TOPIC_BATCH and the count. */
struct batch_times batch_lead(const struct trial *trial, uint64_t count);
void batch_serve(const struct trial *trial, uint64_t count);

#endif
