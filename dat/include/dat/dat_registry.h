/*
 * The interface between DAT 1.2 and its providers.
 *
 * This libdat works through libdat2 and its providers, and cannot drive one written for 1.2.
 * The declarations are here so that sources which include them still compile.
 */
#ifndef DAT1_DAT_REGISTRY_H
#define DAT1_DAT_REGISTRY_H

#include <dat/udat_redirection.h>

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

/* Both give DAT_NOT_IMPLEMENTED, unless `info` is that of a DAT 2 provider. */
DAT_RETURN dat_registry_add_provider(const DAT_PROVIDER *provider, const DAT_PROVIDER_INFO *info);
DAT_RETURN dat_registry_remove_provider(const DAT_PROVIDER *provider,
					const DAT_PROVIDER_INFO *info);

/* Turns the integer that a program holds for an adapter into the provider's pointer, or back. */
DAT_RETURN dats_get_ia_handle(DAT_IA_HANDLE handle, DAT_IA_HANDLE *translated);

#ifdef __cplusplus
}
#endif

#endif
