/* The calls that begin or end the use of a provider. None calls an open or close under a lock. */
#include <stdarg.h>
#include <string.h>

#include "dat/catalog.h"
#include "dat/handle.h"
#include "dat/status.h"
#include "dat/v1/hook.h"
#include "util/thread.h"

#define NO_EXTENSIONS FAILURE(DAT_NOT_IMPLEMENTED, DAT_NO_SUBTYPE)
#define PROBE_QUEUE_LENGTH 8

/* Fills in a key with dat_ia_open's defaults. False if `name` is null or too long. */
static bool make_key(DAT_PROVIDER_INFO *key, const char *name)
{
	*key = (DAT_PROVIDER_INFO){ .dapl_version_major = DAT_VERSION_MAJOR,
				    .dapl_version_minor = DAT_VERSION_MINOR };
	return name && memccpy(key->ia_name, name, '\0', sizeof(key->ia_name));
}

static DAT_RETURN begin_open(enum caller caller, const DAT_PROVIDER_INFO *key, enum ia_use use,
			     struct open_ia **ia)
{
	struct provider *provider;
	DAT_RETURN status = catalog_hold(caller, key, &provider);

	if (status != DAT_SUCCESS)
		return status;
	*ia = handle_reserve(provider, use);
	if (*ia)
		return DAT_SUCCESS;
	provider_release(provider);
	return NO_MEMORY;
}

static void forget(struct open_ia *ia)
{
	struct provider *provider = ia->provider;

	handle_retire(ia);
	provider_release(provider);
}

static DAT_RETURN abandon_open(enum caller caller, const DAT_PROVIDER_INFO *key, struct open_ia *ia,
			       DAT_RETURN status)
{
	status = catalog_explain_refusal(caller, key, ia->provider, status);
	forget(ia);
	return status;
}

static DAT_RETURN end_close(struct open_ia *ia, DAT_RETURN status)
{
	if (status == DAT_SUCCESS)
		forget(ia);
	else
		handle_unclaim(ia);
	return status;
}

/*
 * One name can have an entry for each API, but an open passes only the name. So our providers get
 * the pointer from their own table, which identifies the entry. It also tells them that we will
 * report a fault of the host, with the line of dat.conf and the names that would work.
 */
static DAT_NAME_PTR name_for(const struct provider *provider, DAT_NAME_PTR name)
{
	const char *own = provider->table->device_name;

	return provider->module.is_ours && own && strcmp(own, name) == 0 ? (DAT_NAME_PTR)own : name;
}

static DAT_RETURN open_ia(enum caller caller, DAT_PROVIDER_INFO *key, DAT_COUNT queue_length,
			  DAT_EVD_HANDLE *async_evd, DAT_IA_HANDLE *handle)
{
	DAT_IA_HANDLE object = NULL;
	struct open_ia *ia;
	DAT_RETURN status = begin_open(caller, key, IA_FOR_WORK, &ia);

	if (status != DAT_SUCCESS)
		return status;
	status = ia->provider->table->ia_open_func(name_for(ia->provider, key->ia_name),
						   queue_length, async_evd, &object);
	if (status != DAT_SUCCESS)
		return abandon_open(caller, key, ia, status);
	catalog_note_open(ia->provider);
	*handle = handle_publish(ia, object);
	return DAT_SUCCESS;
}

static DAT_RETURN close_ia(DAT_IA_HANDLE handle, DAT_CLOSE_FLAGS flags)
{
	struct open_ia *ia = handle_claim(handle, IA_FOR_WORK);

	if (!ia)
		return BAD_HANDLE(DAT_INVALID_HANDLE_IA);
	return end_close(ia, ia->provider->table->ia_close_func(ia->object, flags));
}

/* Opens and closes disable it, since a thread cancelled halfway would strand the adapter. */
static DAT_RETURN restore_cancellation(int state, DAT_RETURN status)
{
	cancellation_restore(state);
	return status;
}

static DAT_RETURN open_for(enum caller caller, DAT_NAME_PTR name, DAT_COUNT async_evd_qlen,
			   DAT_EVD_HANDLE *async_evd, DAT_IA_HANDLE *ia, DAT_UINT32 major,
			   DAT_UINT32 minor, DAT_BOOLEAN thread_safe)
{
	DAT_PROVIDER_INFO key;
	int state;

	if (!make_key(&key, name))
		return BAD_ARGUMENT(1);
	if (!async_evd)
		return BAD_ARGUMENT(3);
	if (!ia)
		return BAD_ARGUMENT(4);
	if (*async_evd && *async_evd != DAT_EVD_ASYNC_EXISTS && !handle_is_object(*async_evd))
		return BAD_HANDLE(DAT_INVALID_HANDLE_EVD_ASYNC);
	key.dapl_version_major = major;
	key.dapl_version_minor = minor;
	key.is_thread_safe = thread_safe ? DAT_TRUE : DAT_FALSE;
	state = cancellation_disable();
	return restore_cancellation(state, open_ia(caller, &key, async_evd_qlen, async_evd, ia));
}

DAT_RETURN dat_ia_openv(DAT_NAME_PTR name, DAT_COUNT async_evd_qlen, DAT_EVD_HANDLE *async_evd,
			DAT_IA_HANDLE *ia, DAT_UINT32 major, DAT_UINT32 minor,
			DAT_BOOLEAN thread_safe)
{
	return open_for(CALLER_LIBDAT2, name, async_evd_qlen, async_evd, ia, major, minor,
			thread_safe);
}

static DAT_RETURN open_v1(DAT_NAME_PTR name, DAT_COUNT async_evd_qlen, DAT_EVD_HANDLE *async_evd,
			  DAT_IA_HANDLE *ia, DAT_UINT32 major, DAT_UINT32 minor,
			  DAT_BOOLEAN thread_safe)
{
	return open_for(CALLER_LIBDAT, name, async_evd_qlen, async_evd, ia, major, minor,
			thread_safe);
}

DAT_RETURN dat_ia_close(DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS flags)
{
	int state = cancellation_disable();

	return restore_cancellation(state, close_ia(ia, flags));
}

static DAT_RETURN extend(const DAT_PROVIDER *table, DAT_HANDLE object, DAT_EXTENDED_OP operation,
			 va_list arguments)
{
	if (!table->handle_extendedop_func)
		return NO_EXTENSIONS;
	return table->handle_extendedop_func(object, operation, arguments);
}

/* The provider gets the name in place of a handle, and the arguments that follow the name. */
static DAT_RETURN open_for_query(va_list arguments)
{
	DAT_IA_HANDLE *object;
	DAT_PROVIDER_INFO key;
	struct open_ia *ia;
	DAT_RETURN status;
	va_list rest;

	if (!make_key(&key, va_arg(arguments, const char *)))
		return BAD_ARGUMENT(3);
	va_copy(rest, arguments);
	object = va_arg(rest, DAT_IA_HANDLE *);
	va_end(rest);
	if (!object)
		return BAD_ARGUMENT(4);
	status = begin_open(CALLER_LIBDAT2, &key, IA_FOR_QUERY, &ia);
	if (status != DAT_SUCCESS)
		return status;
	status = extend(ia->provider->table, name_for(ia->provider, key.ia_name),
			DAT_OPEN_EXTENSION_BASE, arguments);
	if (status != DAT_SUCCESS)
		return abandon_open(CALLER_LIBDAT2, &key, ia, status);
	handle_publish(ia, *object);
	return DAT_SUCCESS;
}

static DAT_RETURN close_after_query(DAT_IA_HANDLE handle, va_list arguments)
{
	struct open_ia *ia = handle_claim(handle, IA_FOR_QUERY);

	if (!ia)
		return BAD_HANDLE(DAT_INVALID_HANDLE1);
	return end_close(ia,
			 extend(ia->provider->table, handle, DAT_CLOSE_EXTENSION_BASE, arguments));
}

/* Kept out of line, so that its large frame is no part of an extended post. */
__attribute__((noinline)) static DAT_RETURN
open_or_close(DAT_HANDLE handle, DAT_EXTENDED_OP operation, va_list arguments)
{
	int state = cancellation_disable();

	if (operation == DAT_OPEN_EXTENSION_BASE)
		return restore_cancellation(state, open_for_query(arguments));
	return restore_cancellation(state, close_after_query(handle, arguments));
}

static DAT_RETURN give_hook(struct v1_hook *hook)
{
	if (!hook)
		return BAD_ARGUMENT(3);
	*hook = (struct v1_hook){ open_v1, catalog_list_v1 };
	return DAT_SUCCESS;
}

DAT_RETURN dat_extension_op(DAT_HANDLE handle, DAT_EXTENDED_OP operation, ...)
{
	DAT_HANDLE object = handle_any_object(handle);
	DAT_RETURN status = BAD_HANDLE(DAT_INVALID_HANDLE1);
	va_list arguments;

	va_start(arguments, operation);
	if (operation == DAT_OPEN_EXTENSION_BASE || operation == DAT_CLOSE_EXTENSION_BASE)
		status = open_or_close(handle, operation, arguments);
	else if (object)
		status = extend(handle_table(object), object, operation, arguments);
	else if (!handle && operation == V1_HOOK_OPERATION)
		status = give_hook(va_arg(arguments, struct v1_hook *));
	va_end(arguments);
	return status;
}

/* Only an open IA can be asked. One that will not open, or will not say, answers "unknown". */
static DAT_RETURN ask_if_related(DAT_PROVIDER_INFO *key, DAT_PROVIDER_INFO *other,
				 DAT_HA_RELATIONSHIP *answer)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_IA_HANDLE handle = NULL, object;
	DAT_RETURN status = open_ia(CALLER_LIBDAT2, key, PROBE_QUEUE_LENGTH, &async_evd, &handle);
	DAT_IA_HA_RELATED_FUNC ask;
	DAT_BOOLEAN related;

	*answer = DAT_HA_UNKNOWN;
	if (status != DAT_SUCCESS)
		return status == NOT_FOUND ? status : DAT_SUCCESS;
	object = handle_ia_object(handle);
	ask = handle_table(object)->ia_ha_related_func;
	if (ask && ask(object, other->ia_name, &related) == DAT_SUCCESS)
		*answer = related ? DAT_HA_TRUE : DAT_HA_FALSE;
	return close_ia(handle, DAT_CLOSE_ABRUPT_FLAG);
}

DAT_RETURN dat_registry_providers_related(DAT_NAME_PTR name1, DAT_NAME_PTR name2,
					  DAT_HA_RELATIONSHIP *related)
{
	DAT_HA_RELATIONSHIP first, second;
	DAT_PROVIDER_INFO key1, key2;
	DAT_RETURN status;
	int state;

	if (!make_key(&key1, name1))
		return BAD_ARGUMENT(1);
	if (!make_key(&key2, name2))
		return BAD_ARGUMENT(2);
	if (!related)
		return BAD_ARGUMENT(3);
	state = cancellation_disable();
	status = ask_if_related(&key1, &key2, &first);
	if (status == DAT_SUCCESS)
		status = ask_if_related(&key2, &key1, &second);
	if (status != DAT_SUCCESS)
		return restore_cancellation(state, status);
	if (first == DAT_HA_UNKNOWN || second == DAT_HA_UNKNOWN)
		*related = first == DAT_HA_UNKNOWN ? second : first;
	else
		*related = first == second ? first : DAT_HA_CONFLICTING;
	return restore_cancellation(state, DAT_SUCCESS);
}
