/* How libdat2 reports: its return codes and its bits of DAT_DBG_TYPE. */
#ifndef DAT_STATUS_H
#define DAT_STATUS_H

#include <dat2/udat.h>

#define FAILURE(type, subtype) (DAT_CLASS_ERROR | (DAT_RETURN)(type) | (DAT_RETURN)(subtype))
#define BAD_HANDLE(subtype) FAILURE(DAT_INVALID_HANDLE, subtype)
#define BAD_ARGUMENT(position) FAILURE(DAT_INVALID_PARAMETER, DAT_INVALID_ARG##position)
#define NO_MEMORY FAILURE(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY)
#define NOT_FOUND FAILURE(DAT_PROVIDER_NOT_FOUND, DAT_NAME_NOT_REGISTERED)

#define TRACE_CONF 0x4
#define TRACE_LOADING 0x8

#endif
