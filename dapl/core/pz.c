/* Protection zones. */
#include "dapl/core/api.h"
#include "dapl/core/memory.h"

DAT_RETURN api_pz_create(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE *handle)
{
	SCOPE(scope);
	struct ia *ia = scope_enter(&scope, ia_handle, DAT_HANDLE_TYPE_IA);

	if (!ia)
		return bad_handle(DAT_INVALID_HANDLE_IA);
	if (!handle)
		return bad_argument(2);
	DAT_RETURN status = ia_admit(ia, DAT_HANDLE_TYPE_PZ);

	if (status)
		return status;
	struct pz *pz = object_create(ia, DAT_HANDLE_TYPE_PZ, sizeof(*pz));

	if (!pz)
		return out_of_memory();
	int error = transport_pz_create(ia->adapter, &pz->transport);

	if (error) {
		object_destroy(&pz->object);
		return status_of_errno(error);
	}
	ah_set_init(&pz->handles);
	ia->counters[DCNT_IA_PZ_CREATE]++;
	*handle = pz->object.handle;
	return DAT_SUCCESS;
}

DAT_RETURN api_pz_query(DAT_PZ_HANDLE handle, DAT_PZ_PARAM_MASK mask, DAT_PZ_PARAM *parameters)
{
	SCOPE(scope);

	if (!scope_enter(&scope, handle, DAT_HANDLE_TYPE_PZ))
		return bad_handle(DAT_INVALID_HANDLE_PZ);
	DAT_RETURN status = check_query(mask, DAT_PZ_FIELD_ALL, parameters);

	if (!status)
		parameters->ia_handle = ia_public_handle(scope.ia);
	return status;
}

void pz_destroy(struct object *object)
{
	struct pz *pz = container_of(object, struct pz, object);

	ah_set_destroy(pz);
	transport_pz_destroy(pz->transport);
	object->ia->counters[DCNT_IA_PZ_FREE]++;
	object_destroy(object);
}

DAT_RETURN api_pz_free(DAT_PZ_HANDLE handle)
{
	SCOPE(scope);
	struct pz *pz = scope_enter(&scope, handle, DAT_HANDLE_TYPE_PZ);

	if (!pz)
		return bad_handle(DAT_INVALID_HANDLE_PZ);
	if (pz->object.users)
		return bad_state(DAT_INVALID_STATE_PZ_IN_USE);
	pz_destroy(&pz->object);
	return DAT_SUCCESS;
}
