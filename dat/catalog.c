/* Opens and lists what the survey finds. */
#include "dat/catalog.h"

#include <string.h>

#include "dapl/util/log.h"
#include "dat/status.h"
#include "dat/strerror.h"
#include "dat/survey.h"

static bool hold(const struct entry *entry, void *context, char *cause, size_t cause_size)
{
	struct provider **provider = context;

	*provider = provider_hold(entry, cause, cause_size);
	return *provider;
}

DAT_RETURN catalog_hold(const DAT_PROVIDER_INFO *wanted, struct provider **provider)
{
	struct message cause = { 0 };
	DAT_RETURN status = NO_MEMORY;
	struct survey survey;

	*provider = provider_hold_unlisted(wanted);
	if (*provider)
		return DAT_SUCCESS;
	if (survey_begin(&survey)) {
		status = survey_choose(&survey, wanted, &(struct loader){ hold, provider }, &cause);
		if (status != DAT_SUCCESS)
			survey_report(&survey, wanted->ia_name, &cause);
	}
	survey_end(&survey);
	return status;
}

void catalog_report_refusal(const struct provider *provider, DAT_RETURN status)
{
	struct message cause = { 0 };
	const char *type, *subtype;
	struct survey survey;

	/* A bad argument is the program's own doing, and the code says all there is to say. */
	if (provider->module.explains_failures || DAT_GET_TYPE(status) == DAT_INVALID_PARAMETER ||
	    DAT_GET_TYPE(status) == DAT_INVALID_HANDLE)
		return;
	status_names(status, &type, &subtype);
	message_append(&cause, "its provider answers %s%s%s", type, *subtype ? " " : "", subtype);
	if (provider->module.instance_data)
		message_append(&cause, " for \"%s\"", provider->module.instance_data);
	if (survey_begin(&survey))
		survey_report(&survey, provider->info.ia_name, &cause);
	survey_end(&survey);
}

/* A list that does not fit is cut short, with success. With no room at all it is only counted. */
static DAT_RETURN copy_list(const struct entry_list *list, DAT_COUNT room, DAT_COUNT *count,
			    DAT_PROVIDER_INFO *infos[])
{
	*count = 0;
	for (size_t i = 0; i < list->count && (!room || *count < room); i++) {
		if (!survey_is_listed(list, &list->entries[i]))
			continue;
		if (room && !infos[*count])
			return BAD_ARGUMENT(3);
		if (room)
			*infos[*count] = list->entries[i].info;
		++*count;
	}
	return room ? DAT_SUCCESS : BAD_ARGUMENT(1);
}

DAT_RETURN dat_registry_list_providers(DAT_COUNT max_to_return, DAT_COUNT *entries_returned,
				       DAT_PROVIDER_INFO **list)
{
	DAT_RETURN status = NO_MEMORY;
	struct survey survey;

	if (!entries_returned)
		return BAD_ARGUMENT(2);
	if (max_to_return < 0)
		return BAD_ARGUMENT(1);
	if (max_to_return && !list)
		return BAD_ARGUMENT(3);
	if (survey_begin(&survey)) {
		if (survey.error && !survey.conf->path)
			log_once(LOG_ERROR, "cannot list the network interfaces: %s",
				 strerror(survey.error));
		status = copy_list(survey.conf->path ? &survey.conf->list : &survey.discovered,
				   max_to_return, entries_returned, list);
	}
	survey_end(&survey);
	return status;
}
