/* Finding, listing and registering providers. */
#define TOPIC "registry"
#include "fixture.h"

#include <dat2/dat_registry.h>

#include <stdio.h>

static DAT_RETURN open_as(const char *name, DAT_UINT32 major, DAT_UINT32 minor)
{
	DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia;

	return dat_ia_openv((char *)name, DEPTH, &async, &ia, major, minor, DAT_FALSE);
}

BARE_CASE(unknown_name_is_not_found)
{
	int descriptors = usage_descriptors();

	FAILS(open_as("dattest-absent", 2, 0), DAT_PROVIDER_NOT_FOUND);
	ck_assert_int_eq(usage_descriptors(), descriptors);
	open_adapter();
}

BARE_CASE(later_version_is_not_found)
{
	FAILS(open_as(settings.adapter, 3, 0), DAT_PROVIDER_NOT_FOUND);
	FAILS(open_as(settings.adapter, 2, 99), DAT_PROVIDER_NOT_FOUND);
}

BARE_CASE(overlong_name_is_refused)
{
	char name[DAT_NAME_MAX_LENGTH + 1] = { 0 };

	memset(name, 'n', DAT_NAME_MAX_LENGTH);
	FAILS(open_as(name, 2, 0), DAT_INVALID_PARAMETER);
}

BARE_CASE(null_name_is_refused)
{
	FAILS(open_as(NULL, 2, 0), DAT_INVALID_PARAMETER);
}

BARE_CASE(name_opens_again_after_its_last_close)
{
	open_adapter();
	close_adapter(DAT_CLOSE_ABRUPT_FLAG);
	open_adapter();

	struct pair pair = connected_pair();

	exchange(&pair);
}

static DAT_PROVIDER_INFO **make_records(DAT_COUNT count)
{
	DAT_PROVIDER_INFO *records = (DAT_PROVIDER_INFO *)map_memory(count * sizeof(*records));
	DAT_PROVIDER_INFO **list = (DAT_PROVIDER_INFO **)map_memory(count * sizeof(*list));

	for (int i = 0; i < count; i++)
		list[i] = &records[i];
	return list;
}

BARE_CASE(list_fills_the_callers_records)
{
	DAT_COUNT total = -1, listed;

	FAILS(dat_registry_list_providers(0, &total, make_records(1)), DAT_INVALID_PARAMETER);
	ck_assert_int_ge(total, 1);

	DAT_PROVIDER_INFO **list = make_records(total + 1);

	OK(dat_registry_list_providers(total + 1, &listed, list));
	ck_assert_int_eq(listed, total);
	for (int i = 0; i < total; i++) {
		ck_assert_str_ne(list[i]->ia_name, "");
		ck_assert_uint_ge(list[i]->dapl_version_major, 1);
	}
	ck_assert_str_eq(list[total]->ia_name, "");
}

BARE_CASE(long_list_is_cut_short)
{
	DAT_PROVIDER_INFO **list = make_records(2);
	DAT_COUNT listed;

	OK(dat_registry_list_providers(1, &listed, list));
	ck_assert_int_eq(listed, 1);
	ck_assert_str_ne(list[0]->ia_name, "");
	ck_assert_str_eq(list[1]->ia_name, "");
}

BARE_CASE(list_refuses_bad_arguments)
{
	DAT_PROVIDER_INFO *no_record = NULL;
	DAT_COUNT listed;

	FAILS(dat_registry_list_providers(1, NULL, make_records(1)), DAT_INVALID_PARAMETER);
	FAILS(dat_registry_list_providers(1, &listed, NULL), DAT_INVALID_PARAMETER);
	FAILS(dat_registry_list_providers(1, &listed, &no_record), DAT_INVALID_PARAMETER);
	FAILS(dat_registry_list_providers(-1, &listed, make_records(1)), DAT_INVALID_PARAMETER);
}

static DAT_PROVIDER_INFO own_key(void)
{
	DAT_PROVIDER_INFO info = { .dapl_version_major = adapter.provider.dapl_version_major,
				   .dapl_version_minor = adapter.provider.dapl_version_minor,
				   .is_thread_safe = adapter.provider.is_thread_safe };

	snprintf(info.ia_name, sizeof(info.ia_name), "%s", settings.adapter);
	return info;
}

CASE(open_provider_is_neither_added_nor_removed)
{
	DAT_PROVIDER *provider = DAT_HANDLE_TO_PROVIDER(adapter.pz);
	DAT_PROVIDER_INFO key = own_key();

	FAILS(dat_registry_add_provider(provider, &key), DAT_PROVIDER_ALREADY_REGISTERED);
	FAILS(dat_registry_remove_provider(provider, &key), DAT_PROVIDER_IN_USE);
}

CASE(registration_refuses_null)
{
	DAT_PROVIDER *provider = DAT_HANDLE_TO_PROVIDER(adapter.pz);
	DAT_PROVIDER_INFO key = own_key();

	FAILS(dat_registry_add_provider(NULL, &key), DAT_INVALID_PARAMETER);
	FAILS(dat_registry_add_provider(provider, NULL), DAT_INVALID_PARAMETER);
	FAILS(dat_registry_remove_provider(NULL, &key), DAT_INVALID_PARAMETER);
	FAILS(dat_registry_remove_provider(provider, NULL), DAT_INVALID_PARAMETER);
}

CASE(providers_related_answers)
{
	char *name = (char *)settings.adapter;
	DAT_HA_RELATIONSHIP related = DAT_HA_EXTENSION_BASE;

	OK(LATE(dat_registry_providers_related)(name, name, &related));
	ck_assert_int_le(related, DAT_HA_CONFLICTING);
	FAILS(LATE(dat_registry_providers_related)(NULL, name, &related), DAT_INVALID_PARAMETER);
	FAILS(LATE(dat_registry_providers_related)(name, NULL, &related), DAT_INVALID_PARAMETER);
	FAILS(LATE(dat_registry_providers_related)(name, name, NULL), DAT_INVALID_PARAMETER);
}

CASE(ia_is_unrelated_to_a_stranger)
{
	DAT_RETURN (*convert)(DAT_HANDLE, DAT_HANDLE *) = find_function("dats_get_ia_handle");
	const DAT_PROVIDER *provider = DAT_HANDLE_TO_PROVIDER(adapter.pz);
	DAT_BOOLEAN related = DAT_TRUE;
	DAT_HANDLE ia;

	OK(convert(adapter.ia, &ia));
	OK(provider->ia_ha_related_func(ia, "dattest-absent", &related));
	ck_assert_int_eq(related, DAT_FALSE);
}
