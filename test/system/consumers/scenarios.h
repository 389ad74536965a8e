/* Each runs a whole job on job.adapter, and returns only if it passed. */
#ifndef TEST_SYSTEM_CONSUMERS_SCENARIOS_H
#define TEST_SYSTEM_CONSUMERS_SCENARIOS_H

/* Built for both APIs. */
void run_mvapich(void);
void run_openmpi(void);
void run_pscom(void);
void run_netpipe(void);
void run_netpipe_stream(void);
void run_registry(void);

/* For 1.2 alone. */
void run_calls(void);
void run_allocations(void);

#endif
