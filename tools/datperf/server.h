#ifndef TOOLS_DATPERF_SERVER_H
#define TOOLS_DATPERF_SERVER_H

/* Until its client has finished or failed. The channel is that of --self, if given. */
void server_run(int channel);

#endif
