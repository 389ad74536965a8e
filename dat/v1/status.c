/* Converts return codes, and names them. The two versions' subtypes differ by two insertions. */
#include "dat/v1/lower.h"

static DAT_RETURN subtype_from_v2(DAT_RETURN subtype)
{
	if (subtype == DAT2_INVALID_HANDLE_CSP || subtype == DAT2_INVALID_STATE_SRQ_SHUTDOWN)
		return DAT_NO_SUBTYPE;
	return subtype - (subtype > DAT2_INVALID_HANDLE_CSP) -
	       (subtype > DAT2_INVALID_STATE_SRQ_SHUTDOWN);
}

static DAT_RETURN subtype_to_v2(DAT_RETURN subtype)
{
	return subtype + (subtype >= DAT_INVALID_HANDLE1) + (subtype >= DAT_PRIVILEGES_READ);
}

/* The other types that 1.2 lacks need no conversion: only calls new in 2.0 return them. */
DAT_RETURN status_renumbered(DAT_RETURN status)
{
	if (DAT_GET_TYPE(status) == DAT2_NOT_IMPLEMENTED)
		status |= DAT_NOT_IMPLEMENTED;
	return (status & ~DAT_SUBTYPE_MASK) | subtype_from_v2(DAT_GET_SUBTYPE(status));
}

DAT_RETURN status_without_argument(DAT_RETURN status, unsigned int position)
{
	DAT_RETURN subtype = DAT_GET_SUBTYPE(status);

	return status - (subtype >= DAT_INVALID_ARG1 + position && subtype <= DAT_INVALID_ARG10);
}

/* libdat2 supplies the names. A code that 1.2 does not define is mapped to one undefined in 2.0. */
DAT_RETURN dat_strerror(DAT_RETURN value, const char **major_message, const char **minor_message)
{
	const DAT_RETURN undefined_type = DAT2_NOT_IMPLEMENTED - DAT2_ABORT;
	DAT_RETURN type = DAT_GET_TYPE(value), subtype = DAT_GET_SUBTYPE(value);

	if (type > DAT_CONN_QUAL_UNAVAILABLE && type != DAT2_NOT_IMPLEMENTED)
		type = undefined_type;
	subtype = subtype > DAT_THREAD_SAFETY_NOT_FOUND ? DAT_SUBTYPE_MASK : subtype_to_v2(subtype);
	if (lower.dat_strerror)
		return LOWER(dat_strerror, type | subtype, major_message, minor_message);
	/* Programs print these, and some assert that the call succeeds. */
	if (!major_message || !minor_message)
		return major_message ? BAD_ARGUMENT(3) : BAD_ARGUMENT(2);
	*major_message = "no usable libdat2.so.2";
	*minor_message = "";
	return DAT_SUCCESS;
}
