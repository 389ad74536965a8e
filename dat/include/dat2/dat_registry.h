/*
 * For providers: how a library offers adapters to libdat2.
 *
 * Before the first open of a name, libdat2 loads the library and calls its dat_provider_init,
 * which registers that name. After the last close it calls dat_provider_fini, which removes it.
 */
#ifndef DAT2_DAT_REGISTRY_H
#define DAT2_DAT_REGISTRY_H

#include <dat2/udat_redirection.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DAT_PROVIDER_INIT_FUNC_NAME dat_provider_init
#define DAT_PROVIDER_FINI_FUNC_NAME dat_provider_fini
#define DAT_PROVIDER_INIT_FUNC_STR "dat_provider_init"
#define DAT_PROVIDER_FINI_FUNC_STR "dat_provider_fini"

/* `instance_data` is the seventh field of the name's line in dat.conf, such as "ib0 0". */
typedef void (*DAT_PROVIDER_INIT_FUNC)(const DAT_PROVIDER_INFO *info, const char *instance_data);
typedef void (*DAT_PROVIDER_FINI_FUNC)(const DAT_PROVIDER_INFO *info);

/* The table must last until it is removed. A second one gives DAT_PROVIDER_ALREADY_REGISTERED. */
DAT_RETURN dat_registry_add_provider(const DAT_PROVIDER *provider, const DAT_PROVIDER_INFO *info);

/* Gives DAT_PROVIDER_IN_USE while the adapter is open. */
DAT_RETURN dat_registry_remove_provider(const DAT_PROVIDER *provider,
					const DAT_PROVIDER_INFO *info);

/* Turns the integer that a program holds for an adapter into the provider's pointer, or back. */
DAT_RETURN dats_get_ia_handle(DAT_IA_HANDLE handle, DAT_IA_HANDLE *translated);

typedef enum dat_ha_relationship {
	DAT_HA_FALSE = 0,
	DAT_HA_TRUE = 1,
	DAT_HA_UNKNOWN = 2,
	DAT_HA_CONFLICTING = 3,
	DAT_HA_EXTENSION_BASE = 4
} DAT_HA_RELATIONSHIP;

/* Whether two adapters stand in for each other, for high availability. */
DAT_RETURN dat_registry_providers_related(DAT_NAME_PTR name1, DAT_NAME_PTR name2,
					  DAT_HA_RELATIONSHIP *related);

#ifdef __cplusplus
}
#endif

#endif
