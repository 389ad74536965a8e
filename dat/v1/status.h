/* Return codes, as DAT 1.2 numbers them. */
#ifndef DAT_V1_STATUS_H
#define DAT_V1_STATUS_H

#include <dat/udat.h>

#define FAILURE(type, subtype) (DAT_CLASS_ERROR | (DAT_RETURN)(type) | (DAT_RETURN)(subtype))
#define BAD_ARGUMENT(position) FAILURE(DAT_INVALID_PARAMETER, DAT_INVALID_ARG##position)

DAT_RETURN status_renumbered(DAT_RETURN status);

/* Success and an empty queue, which are what the data path sees, need no change. */
static inline DAT_RETURN status_from_v2(DAT_RETURN status)
{
	if (status == DAT_SUCCESS || (status & ~DAT_CLASS_ERROR) == DAT_QUEUE_EMPTY)
		return status;
	return status_renumbered(status);
}

/* Corrects the argument number in a status, for a call where 2.0 added one at `position`. */
DAT_RETURN status_without_argument(DAT_RETURN status, unsigned int position);

#endif
