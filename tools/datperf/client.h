/* The client's side of each measure. Failures end in give_up, unless the function returns bool. */
#ifndef TOOLS_DATPERF_CLIENT_H
#define TOOLS_DATPERF_CLIENT_H

#include "tools/datperf/plan.h"

/* Opens the adapter, and finds the server. The channel is that of --self, if given. */
bool client_open(int channel);
/* Empty until it is open. */
const char *client_adapter(void);
/* Comes before any measure, and waits for a server that is still starting. */
void client_meet(void);
/* Gives a reading for each of the job's figures. */
void client_measure(const struct job *job, struct reading readings[MAX_JOB_FIGURES]);
/* Tells the server that the run is over. */
void client_quit(void);
void client_close(void);

#endif
