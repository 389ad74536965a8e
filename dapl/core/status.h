/* Building DAT return values. */
#ifndef DAPL_CORE_STATUS_H
#define DAPL_CORE_STATUS_H

#include <dat2/udat.h>
#include <errno.h>

static inline DAT_RETURN failure(DAT_RETURN_TYPE type, DAT_RETURN_SUBTYPE subtype)
{
	return DAT_CLASS_ERROR | (DAT_RETURN)type | (DAT_RETURN)subtype;
}

static inline DAT_RETURN bad_handle(DAT_RETURN_SUBTYPE role)
{
	return failure(DAT_INVALID_HANDLE, role);
}

/* `position` counts from 1, and has a subtype up to 10. */
static inline DAT_RETURN bad_argument(unsigned int position)
{
	return failure(DAT_INVALID_PARAMETER,
		       (DAT_RETURN_SUBTYPE)(DAT_INVALID_ARG1 + position - 1));
}

static inline DAT_RETURN bad_state(DAT_RETURN_SUBTYPE state)
{
	return failure(DAT_INVALID_STATE, state);
}

static inline DAT_RETURN not_supported(void)
{
	return failure(DAT_MODEL_NOT_SUPPORTED, DAT_NO_SUBTYPE);
}

static inline DAT_RETURN out_of_memory(void)
{
	return failure(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY);
}

/* These lack the error bit, as OFA DAPL's do, because programs compare the whole value. */
static inline DAT_RETURN status_of_errno(int error)
{
	switch (error) {
	case 0:
		return DAT_SUCCESS;
	case ENOMEM:
	case ENOBUFS:
	case ENOSPC:
	case EMFILE:
	case ENFILE:
	case EAGAIN:
	case EADDRNOTAVAIL:
		return DAT_INSUFFICIENT_RESOURCES;
	case EINVAL:
	case EFAULT:
	case EMSGSIZE:
		return DAT_INVALID_PARAMETER;
	case EACCES:
	case EPERM:
		return DAT_PRIVILEGES_VIOLATION;
	case EBUSY:
		return DAT_INVALID_STATE;
	case ENODEV:
		return DAT_INVALID_ADDRESS;
	case EOPNOTSUPP:
	case ENOSYS:
		return DAT_MODEL_NOT_SUPPORTED;
	default:
		return DAT_INTERNAL_ERROR;
	}
}

static inline DAT_RETURN status_of_address(DAT_RETURN_SUBTYPE fault)
{
	return fault == DAT_NO_SUBTYPE ? DAT_SUCCESS : failure(DAT_INVALID_ADDRESS, fault);
}

/* What every query checks first: its mask is argument 2 and its output argument 3. */
static inline DAT_RETURN check_query(uint64_t mask, uint64_t known, const void *output)
{
	if (mask & ~known)
		return bad_argument(2);
	return output ? DAT_SUCCESS : bad_argument(3);
}

#endif
