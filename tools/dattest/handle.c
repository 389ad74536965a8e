/* What holds for every kind of object, and for return values. */
#define TOPIC "handle"
#include "fixture.h"

#include <dat2/dat_registry.h>

/* Room for the result of any query. Those that name the IA do so first. */
union any_param {
	DAT_IA_HANDLE ia_handle;
	DAT_IA_ATTR ia;
	DAT_EP_PARAM ep;
};

TABLE_CASE(type_and_context, kinds)
{
	DAT_HANDLE handle = make_object(kinds[row].type);
	DAT_CONTEXT context = { .as_64 = 1 };
	DAT_HANDLE_TYPE type;

	OK(dat_get_handle_type(handle, &type));
	ck_assert_int_eq(type, kinds[row].type);
	OK(dat_get_consumer_context(handle, &context));
	ck_assert_ptr_null(context.as_ptr);
	OK(dat_set_consumer_context(handle, cookie_of(1)));
	OK(dat_set_consumer_context(handle, cookie_of(UINT64_MAX - 1)));
	OK(dat_get_consumer_context(handle, &context));
	ck_assert_uint_eq(context.as_64, UINT64_MAX - 1);
	OK(free_object(type, handle));
}

TABLE_CASE(query, kinds)
{
	const struct kind *kind = &kinds[row];
	DAT_HANDLE handle = make_object(kind->type);
	bool wide_mask = kind->type == DAT_HANDLE_TYPE_IA || kind->type == DAT_HANDLE_TYPE_EP;
	DAT_UINT64 unknown_field = (DAT_UINT64)1 << (wide_mask ? 50 : 20);
	union any_param param;

	OK(query_object(kind->type, handle, kind->all_fields, &param));
	if (kind->type != DAT_HANDLE_TYPE_IA && kind->type != DAT_HANDLE_TYPE_CR)
		ck_assert_ptr_eq(param.ia_handle, adapter.ia);
	FAILS(query_object(kind->type, handle, kind->all_fields, NULL), DAT_INVALID_PARAMETER);
	FAILS(query_object(kind->type, handle, unknown_field, &param), DAT_INVALID_PARAMETER);
	OK(free_object(kind->type, handle));
}

CASE(freed_value_is_not_reused_at_once)
{
	DAT_PZ_HANDLE freed = make_pz();

	OK(dat_pz_free(freed));
	for (int i = 0; i < 16; i++)
		ck_assert_ptr_ne(make_pz(), freed);
	FAILS(dat_pz_free(freed), DAT_INVALID_HANDLE);
}

CASE(ia_is_a_small_integer)
{
	DAT_RETURN (*convert)(DAT_HANDLE, DAT_HANDLE *) = find_function("dats_get_ia_handle");
	DAT_HANDLE object, number;

	ck_assert_uint_eq((uintptr_t)adapter.ia, 1);
	OK(convert(adapter.ia, &object));
	ck_assert_ptr_eq(DAT_HANDLE_TO_PROVIDER(object), DAT_HANDLE_TO_PROVIDER(adapter.pz));
	OK(convert(object, &number));
	ck_assert_ptr_eq(number, adapter.ia);
}

CASE(object_starts_with_its_provider)
{
	const DAT_PROVIDER *provider = DAT_HANDLE_TO_PROVIDER(adapter.pz);

	ck_assert_str_eq(provider->device_name, settings.adapter);
	ck_assert_ptr_eq(DAT_HANDLE_TO_PROVIDER(adapter.async_evd), provider);
	ck_assert_ptr_eq(DAT_HANDLE_TO_PROVIDER(make_end().ep), provider);
	ck_assert_ptr_eq(DAT_HANDLE_TO_PROVIDER(make_buffer(PAGE).lmr), provider);
}

CASE(error_subtype_names_the_culprit)
{
	struct end end = make_end();
	DAT_EVD_HANDLE software = make_evd(DAT_EVD_SOFTWARE_FLAG);
	DAT_HANDLE made;

	FAILS_WITH(dat_pz_create(adapter.ia, NULL), DAT_INVALID_PARAMETER, DAT_INVALID_ARG2);
	FAILS_WITH(dat_ep_query(end.ep, DAT_EP_FIELD_ALL, NULL), DAT_INVALID_PARAMETER,
		   DAT_INVALID_ARG3);
	FAILS_WITH(dat_ep_free(adapter.pz), DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EP);
	FAILS_WITH(dat_pz_free(end.ep), DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_PZ);
	FAILS_WITH(dat_lmr_free(end.ep), DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_LMR);
	FAILS_WITH(dat_evd_free(end.ep), DAT_INVALID_HANDLE, DAT_NO_SUBTYPE);
	FAILS_WITH(dat_ep_create(adapter.ia, adapter.pz, software, end.request, end.connect, NULL,
				 &made),
		   DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_RECV);
	FAILS_WITH(
		dat_ep_create(adapter.ia, adapter.pz, end.recv, software, end.connect, NULL, &made),
		DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_REQUEST);
	FAILS_WITH(
		dat_ep_create(adapter.ia, adapter.pz, end.recv, end.request, software, NULL, &made),
		DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_CONN);
	FAILS_WITH(dat_psp_create(adapter.ia, free_qualifier(), software, DAT_PSP_CONSUMER_FLAG,
				  &made),
		   DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_CR);
}

static void expect_names(DAT_RETURN value)
{
	const char *type = NULL, *subtype = NULL;

	ck_assert_msg(dat_strerror(value, &type, &subtype) == DAT_SUCCESS, "%#x has no name",
		      value);
	ck_assert(type && *type && subtype);
}

BARE_CASE(strerror_names_every_type)
{
	const DAT_RETURN step = DAT_ABORT;
	const char *type, *subtype;

	OK(dat_strerror(DAT_CLASS_ERROR | DAT_INVALID_HANDLE | DAT_INVALID_HANDLE_EP, &type,
			&subtype));
	ck_assert_str_eq(type, "DAT_INVALID_HANDLE");
	ck_assert_str_eq(subtype, "DAT_INVALID_HANDLE_EP");
	expect_names(DAT_SUCCESS);
	expect_names(DAT_CLASS_ERROR | DAT_NOT_IMPLEMENTED);
	for (DAT_RETURN value = DAT_ABORT; value <= DAT_COMM_NOT_SUPPORTED; value += step)
		expect_names(DAT_CLASS_ERROR | value);
}

BARE_CASE(strerror_names_every_subtype)
{
	for (DAT_RETURN subtype = 0; subtype <= DAT_THREAD_SAFETY_NOT_FOUND; subtype++)
		expect_names(DAT_CLASS_ERROR | DAT_INVALID_STATE | subtype);
}

/* pscom does this, and asserts that it works. */
BARE_CASE(strerror_takes_completion_statuses)
{
	for (DAT_RETURN status = DAT_DTO_ERR_FLUSHED; status <= DAT_RMR_OPERATION_FAILED; status++)
		expect_names(status);
}

BARE_CASE(strerror_refuses_undefined_codes)
{
	const char *type, *subtype;

	FAILS(dat_strerror(0x0fff0000, &type, &subtype), DAT_INVALID_PARAMETER);
	FAILS(dat_strerror(DAT_INVALID_STATE | 0xfff0, &type, &subtype), DAT_INVALID_PARAMETER);
	FAILS(dat_strerror(DAT_SUCCESS, NULL, &subtype), DAT_INVALID_PARAMETER);
	FAILS(dat_strerror(DAT_SUCCESS, &type, NULL), DAT_INVALID_PARAMETER);
}
