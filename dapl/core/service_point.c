/* Public, reserved and common service points. */
#include "dapl/core/api.h"
#include "dapl/core/listen.h"
#include "util/log.h"

struct service_point *service_point_with_qualifier(struct ia *ia, DAT_CONN_QUAL qualifier)
{
	static const DAT_HANDLE_TYPE types[] = { DAT_HANDLE_TYPE_PSP, DAT_HANDLE_TYPE_RSP,
						 DAT_HANDLE_TYPE_CSP };

	for (size_t i = 0; i < sizeof(types) / sizeof(types[0]); i++) {
		list_for_each(node, &ia->objects[types[i]]) {
			struct service_point *point =
				container_of(node, struct service_point, object.link);

			if (point->qualifier == qualifier)
				return point;
		}
	}
	return NULL;
}

static int listen_on(struct service_point *point, DAT_CONN_QUAL qualifier)
{
	struct ia *ia = point->object.ia;

	point->qualifier = qualifier;
	point->address = transport_local_address(&ia->info, qualifier);
	return transport_listen(ia->adapter, qualifier, point, &point->listener);
}

static int listen_on_any(struct service_point *point)
{
	DAT_CONN_QUAL qualifier;
	int error = EADDRINUSE;

	for (uint32_t i = 0; error == EADDRINUSE && (qualifier = transport_next_qualifier(i)); i++)
		error = listen_on(point, qualifier);
	return error;
}

static DAT_RETURN listen_failure(const struct ia *ia, DAT_CONN_QUAL qualifier, int error)
{
	if (error == EADDRINUSE && !qualifier)
		return failure(DAT_CONN_QUAL_UNAVAILABLE, DAT_NO_SUBTYPE);
	/* In a container, a program that listens on its pid gets this. "In use" moves it on. */
	if (error == EACCES)
		log_once(LOG_WARN, "%s: cannot listen on a port below 1024 without privilege",
			 ia->provider->info.ia_name);
	if (error == EADDRINUSE || error == EACCES)
		return DAT_CONN_QUAL_IN_USE; /* without the error bit, as OFA DAPL returns it */
	return status_of_errno(error);
}

/* A qualifier of 0 means any. */
static DAT_RETURN create(const struct scope *scope, DAT_HANDLE_TYPE type, DAT_CONN_QUAL qualifier,
			 DAT_EVD_HANDLE evd_handle, struct service_point **created)
{
	struct evd *evd = evd_find(scope, evd_handle, DAT_EVD_CR_FLAG);

	if (!evd)
		return bad_handle(DAT_INVALID_HANDLE_EVD_CR);
	struct service_point *point = object_create(scope->ia, type, sizeof(*point));

	if (!point)
		return out_of_memory();
	int error = qualifier ? listen_on(point, qualifier) : listen_on_any(point);

	if (error) {
		object_destroy(&point->object);
		return listen_failure(scope->ia, qualifier, error);
	}
	point->evd = evd;
	evd_add_feeder(evd, 0);
	scope->ia->counters[DCNT_IA_CM_LISTEN]++;
	*created = point;
	return DAT_SUCCESS;
}

void service_point_destroy(struct object *object)
{
	struct service_point *point = container_of(object, struct service_point, object);

	lock_assert_held(&object->ia->object.lock);
	transport_unlisten(point->listener);
	if (point->reserved)
		ep_step(point->reserved, EP_UNRESERVE);
	evd_remove_feeder(point->evd, 0);
	if (object->type != DAT_HANDLE_TYPE_CSP)
		object->ia->counters[object->type == DAT_HANDLE_TYPE_PSP ? DCNT_IA_PSP_FREE
									 : DCNT_IA_RSP_FREE]++;
	object_destroy(object);
}

static DAT_RETURN free_point(DAT_HANDLE handle, DAT_HANDLE_TYPE type, DAT_RETURN_SUBTYPE role)
{
	SCOPE(scope);
	struct object *point = scope_enter(&scope, handle, type);

	if (!point)
		return bad_handle(role);
	service_point_destroy(point);
	return DAT_SUCCESS;
}

/* With `chosen`, we pick the qualifier and store it there. */
static DAT_RETURN create_public(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL qualifier,
				DAT_CONN_QUAL *chosen, DAT_EVD_HANDLE evd, DAT_PSP_FLAGS flags,
				DAT_PSP_HANDLE *handle)
{
	SCOPE(scope);
	struct service_point *point = NULL;

	if (!scope_enter(&scope, ia_handle, DAT_HANDLE_TYPE_IA))
		return bad_handle(DAT_INVALID_HANDLE_IA);
	if (!qualifier && !chosen)
		return bad_argument(2);
	if (flags != DAT_PSP_CONSUMER_FLAG && flags != DAT_PSP_PROVIDER_FLAG)
		return bad_argument(4);
	if (!handle)
		return bad_argument(5);
	DAT_RETURN status = create(&scope, DAT_HANDLE_TYPE_PSP, qualifier, evd, &point);

	if (!point)
		return status;
	point->makes_endpoints = flags == DAT_PSP_PROVIDER_FLAG;
	scope.ia->counters[chosen ? DCNT_IA_PSP_CREATE_ANY : DCNT_IA_PSP_CREATE]++;
	if (chosen)
		*chosen = point->qualifier;
	*handle = point->object.handle;
	return DAT_SUCCESS;
}

DAT_RETURN api_psp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE evd,
			  DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *handle)
{
	return create_public(ia, qualifier, NULL, evd, flags, handle);
}

DAT_RETURN api_psp_create_any(DAT_IA_HANDLE ia, DAT_CONN_QUAL *qualifier, DAT_EVD_HANDLE evd,
			      DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *handle)
{
	return create_public(ia, 0, qualifier, evd, flags, handle);
}

DAT_RETURN api_psp_query(DAT_PSP_HANDLE handle, DAT_PSP_PARAM_MASK mask, DAT_PSP_PARAM *parameters)
{
	SCOPE(scope);
	const struct service_point *point = scope_enter(&scope, handle, DAT_HANDLE_TYPE_PSP);

	if (!point)
		return bad_handle(DAT_INVALID_HANDLE_PSP);
	DAT_RETURN status = check_query(mask, DAT_PSP_FIELD_ALL, parameters);

	if (!status)
		*parameters = (DAT_PSP_PARAM){ ia_public_handle(scope.ia), point->qualifier,
					       handle_of(point->evd),
					       point->makes_endpoints ? DAT_PSP_PROVIDER_FLAG
								      : DAT_PSP_CONSUMER_FLAG };
	return status;
}

DAT_RETURN api_psp_free(DAT_PSP_HANDLE handle)
{
	return free_point(handle, DAT_HANDLE_TYPE_PSP, DAT_INVALID_HANDLE_PSP);
}

DAT_RETURN api_rsp_create(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL qualifier, DAT_EP_HANDLE ep_handle,
			  DAT_EVD_HANDLE evd, DAT_RSP_HANDLE *handle)
{
	SCOPE(scope);
	struct service_point *point = NULL;

	if (!scope_enter(&scope, ia_handle, DAT_HANDLE_TYPE_IA))
		return bad_handle(DAT_INVALID_HANDLE_IA);
	struct ep *ep = scope_find(&scope, ep_handle, DAT_HANDLE_TYPE_EP);

	if (!qualifier)
		return bad_argument(2);
	if (ep_handle && !ep)
		return bad_handle(DAT_INVALID_HANDLE_EP);
	if (!handle)
		return bad_argument(5);
	DAT_RETURN status = ep ? ep_permits(ep, EP_RESERVE) : DAT_SUCCESS;

	if (!status)
		status = create(&scope, DAT_HANDLE_TYPE_RSP, qualifier, evd, &point);
	if (!point)
		return status;
	point->makes_endpoints = !ep;
	point->reserved = ep;
	point->ep_handle = ep_handle;
	if (ep)
		ep_step(ep, EP_RESERVE);
	scope.ia->counters[DCNT_IA_RSP_CREATE]++;
	*handle = point->object.handle;
	return DAT_SUCCESS;
}

DAT_RETURN api_rsp_query(DAT_RSP_HANDLE handle, DAT_RSP_PARAM_MASK mask, DAT_RSP_PARAM *parameters)
{
	SCOPE(scope);
	const struct service_point *point = scope_enter(&scope, handle, DAT_HANDLE_TYPE_RSP);

	if (!point)
		return bad_handle(DAT_INVALID_HANDLE_RSP);
	DAT_RETURN status = check_query(mask, DAT_RSP_FIELD_ALL, parameters);

	if (!status)
		*parameters = (DAT_RSP_PARAM){ ia_public_handle(scope.ia), point->qualifier,
					       handle_of(point->evd), point->ep_handle };
	return status;
}

DAT_RETURN api_rsp_free(DAT_RSP_HANDLE handle)
{
	return free_point(handle, DAT_HANDLE_TYPE_RSP, DAT_INVALID_HANDLE_RSP);
}

DAT_RETURN api_csp_create(DAT_IA_HANDLE ia_handle, DAT_COMM *comm, DAT_IA_ADDRESS_PTR address,
			  DAT_EVD_HANDLE evd, DAT_CSP_HANDLE *handle)
{
	SCOPE(scope);
	struct service_point *point = NULL;
	DAT_CONN_QUAL qualifier = 0;

	if (!scope_enter(&scope, ia_handle, DAT_HANDLE_TYPE_IA))
		return bad_handle(DAT_INVALID_HANDLE_IA);
	if (!comm)
		return bad_argument(2);
	if (!handle)
		return bad_argument(5);
	if (!transport_supports_comm(comm))
		return failure(DAT_COMM_NOT_SUPPORTED, DAT_NO_SUBTYPE);
	if (!address)
		return bad_argument(3);
	DAT_RETURN status =
		status_of_address(transport_local_qualifier(&scope.ia->info, address, &qualifier));

	if (!status)
		status = create(&scope, DAT_HANDLE_TYPE_CSP, qualifier, evd, &point);
	if (!point)
		return status;
	point->comm = *comm;
	*handle = point->object.handle;
	return DAT_SUCCESS;
}

DAT_RETURN api_csp_query(DAT_CSP_HANDLE handle, DAT_CSP_PARAM_MASK mask, DAT_CSP_PARAM *parameters)
{
	SCOPE(scope);
	struct service_point *point = scope_enter(&scope, handle, DAT_HANDLE_TYPE_CSP);

	if (!point)
		return bad_handle(DAT_INVALID_HANDLE_CSP);
	DAT_RETURN status = check_query(mask, DAT_CSP_FIELD_ALL, parameters);

	if (!status)
		*parameters = (DAT_CSP_PARAM){ ia_public_handle(scope.ia), &point->comm,
					       &point->address.visible, handle_of(point->evd) };
	return status;
}

DAT_RETURN api_csp_free(DAT_CSP_HANDLE handle)
{
	return free_point(handle, DAT_HANDLE_TYPE_CSP, DAT_INVALID_HANDLE_CSP);
}
