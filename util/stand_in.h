/* How the registry tells the rdma_cm provider that it stands in for another handshake. */
#ifndef UTIL_STAND_IN_H
#define UTIL_STAND_IN_H

/* This, which no field of dat.conf can hold, and that handshake's name follow the instance data. */
#define STAND_IN_MARK "\n"

#endif
