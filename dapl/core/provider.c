/* The library's entry points, and a function table for each name that it serves. */
#include "dapl/core/provider.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "dapl/core/api.h"
#include "dapl/core/object.h"
#include "util/descriptor.h"
#include "util/log.h"

#define EXPORTED __attribute__((visibility("default")))

EXPORTED void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *instance_data);
EXPORTED void dat_provider_fini(const DAT_PROVIDER_INFO *info);
EXPORTED DAT_RETURN dapl_extensions(DAT_HANDLE handle, DAT_EXTENDED_OP operation,
				    va_list arguments);

#define SLOT(call) .call##_func = api_##call

static const DAT_PROVIDER functions = {
	SLOT(ia_open),
	SLOT(ia_ha_related),
	SLOT(handle_extendedop),
	SLOT(set_consumer_context),
	SLOT(get_consumer_context),
	SLOT(get_handle_type),
	SLOT(ia_close),
	SLOT(ia_query),
	SLOT(cno_create),
	SLOT(cno_fd_create),
	SLOT(cno_modify_agent),
	SLOT(cno_query),
	SLOT(cno_wait),
	SLOT(cno_trigger),
	SLOT(cno_free),
	SLOT(evd_create),
	SLOT(evd_query),
	SLOT(evd_modify_cno),
	SLOT(evd_enable),
	SLOT(evd_disable),
	SLOT(evd_set_unwaitable),
	SLOT(evd_clear_unwaitable),
	SLOT(evd_resize),
	SLOT(evd_post_se),
	SLOT(evd_free),
	SLOT(evd_dequeue),
	SLOT(evd_wait),
	SLOT(pz_create),
	SLOT(pz_query),
	SLOT(pz_free),
	SLOT(lmr_create),
	SLOT(lmr_query),
	SLOT(lmr_free),
	SLOT(lmr_sync_rdma_read),
	SLOT(lmr_sync_rdma_write),
	SLOT(rmr_create),
	SLOT(rmr_create_for_ep),
	SLOT(rmr_query),
	SLOT(rmr_bind),
	SLOT(rmr_free),
	SLOT(ep_create),
	SLOT(ep_create_with_srq),
	SLOT(ep_query),
	SLOT(ep_modify),
	SLOT(ep_get_status),
	SLOT(ep_reset),
	SLOT(ep_free),
	SLOT(ep_connect),
	SLOT(ep_dup_connect),
	SLOT(ep_common_connect),
	SLOT(ep_disconnect),
	SLOT(psp_create),
	SLOT(psp_create_any),
	SLOT(psp_query),
	SLOT(psp_free),
	SLOT(rsp_create),
	SLOT(rsp_query),
	SLOT(rsp_free),
	SLOT(csp_create),
	SLOT(csp_query),
	SLOT(csp_free),
	SLOT(cr_query),
	SLOT(cr_accept),
	SLOT(cr_reject),
	SLOT(cr_handoff),
	SLOT(ep_post_send),
	SLOT(ep_post_send_with_invalidate),
	SLOT(ep_post_recv),
	SLOT(ep_post_rdma_read),
	SLOT(ep_post_rdma_read_to_rmr),
	SLOT(ep_post_rdma_write),
	SLOT(srq_create),
	SLOT(srq_query),
	SLOT(srq_post_recv),
	SLOT(srq_resize),
	SLOT(srq_set_lw),
	SLOT(srq_free),
	SLOT(ep_recv_query),
	SLOT(ep_set_watermark),
};

static struct lock providers_lock;
static struct provider *providers;

static void before_fork(void)
{
	lock_take(&providers_lock, RANK_TABLE);
	objects_before_fork();
	descriptors_before_fork();
}

static void after_fork_in_parent(void)
{
	descriptors_after_fork_in_parent();
	objects_after_fork(false);
	lock_drop(&providers_lock);
}

static void after_fork_in_child(void)
{
	descriptors_after_fork_in_child();
	objects_after_fork(true);
	lock_drop(&providers_lock);
}

__attribute__((constructor)) static void watch_for_fork(void)
{
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static bool has_info(const struct provider *provider, const DAT_PROVIDER_INFO *info)
{
	return !strcmp(provider->info.ia_name, info->ia_name) &&
	       provider->info.dapl_version_major == info->dapl_version_major &&
	       provider->info.dapl_version_minor == info->dapl_version_minor &&
	       provider->info.is_thread_safe == info->is_thread_safe;
}

/* Holds providers_lock. */
static struct provider *find_or_add(const DAT_PROVIDER_INFO *info, const char *instance_data)
{
	for (struct provider *known = providers; known; known = known->next)
		if (has_info(known, info) && !strcmp(known->instance_data, instance_data))
			return known;

	size_t size = strlen(instance_data) + 1;
	struct provider *provider = calloc(1, sizeof(*provider) + size);

	if (!provider)
		return NULL;
	provider->table = functions;
	provider->table.device_name = provider->info.ia_name;
	provider->info = *info;
	memcpy(provider->instance_data, instance_data, size);
	provider->next = providers;
	providers = provider;
	return provider;
}

void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *instance_data)
{
	lock_take(&providers_lock, RANK_TABLE);
	struct provider *provider = find_or_add(info, instance_data ? instance_data : "");
	lock_drop(&providers_lock);

	if (!provider) {
		log_line(LOG_ERROR, "cannot open %s: out of memory", info->ia_name);
		return;
	}
	/* Set first: a child forked in between would find the name listed, and never to be opened.
	 */
	bool was_registered = atomic_exchange(&provider->registered, true);

	if (dat_registry_add_provider(&provider->table, info) != DAT_SUCCESS)
		provider->registered = was_registered;
}

static struct provider *newest(void)
{
	lock_take(&providers_lock, RANK_TABLE);
	struct provider *provider = providers;
	lock_drop(&providers_lock);
	return provider;
}

void dat_provider_fini(const DAT_PROVIDER_INFO *info)
{
	for (struct provider *provider = newest(); provider; provider = provider->next)
		if (provider->registered && has_info(provider, info) &&
		    dat_registry_remove_provider(&provider->table, info) == DAT_SUCCESS)
			provider->registered = false;
}

/* Of several with one name, our registry points to the one that it means. */
const struct provider *provider_named(const char *name)
{
	for (struct provider *provider = newest(); provider; provider = provider->next)
		if (provider->table.device_name == name)
			return provider;
	for (struct provider *provider = newest(); provider; provider = provider->next)
		if (provider->registered && !strcmp(provider->info.ia_name, name))
			return provider;
	return NULL;
}

DAT_RETURN dapl_extensions(DAT_HANDLE handle, DAT_EXTENDED_OP operation, va_list arguments)
{
	return api_handle_extendedop(handle, operation, arguments);
}
