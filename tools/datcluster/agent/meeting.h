/* The two ends of a pair call each other at once, so that a firewall shows whichever way it faces.
 */
#ifndef TOOLS_DATCLUSTER_AGENT_MEETING_H
#define TOOLS_DATCLUSTER_AGENT_MEETING_H

#include "tools/lib/client.h"

/* Listens on the first free port from the order's, and puts the place in the reply. */
void meeting_listen(void);

/* The server accepts and the client rejects. Returns the connected endpoint. */
DAT_EP_HANDLE meeting_hold(void);

#endif
