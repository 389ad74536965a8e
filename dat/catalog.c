/* Opens and lists what the survey finds. */
#include "dat/catalog.h"

#include <string.h>

#include "dat/status.h"
#include "dat/strerror.h"
#include "dat/survey.h"
#include "util/log.h"

static bool begin(struct survey *survey, enum caller caller, const char *name)
{
	return caller == CALLER_LIBDAT ? survey_begin_v1(survey, name) : survey_begin(survey);
}

static bool hold(const struct entry *entry, void *context, char *cause, size_t cause_size)
{
	struct provider **provider = context;
	struct entry own = *entry;

	if (entry->is_borrowed) {
		own.info.dapl_version_major = DAT_VERSION_MAJOR;
		own.info.dapl_version_minor = entry->own_minor;
	}
	*provider = provider_hold(&own, cause, cause_size);
	return *provider;
}

DAT_RETURN catalog_hold(enum caller caller, const DAT_PROVIDER_INFO *wanted,
			struct provider **provider)
{
	struct message cause = { 0 };
	DAT_RETURN status = NO_MEMORY;
	struct survey survey;

	*provider = caller == CALLER_LIBDAT2 ? provider_hold_unlisted(wanted) : NULL;
	if (*provider)
		return DAT_SUCCESS;
	if (begin(&survey, caller, wanted->ia_name)) {
		status = survey_choose(&survey, wanted, &(struct loader){ hold, provider }, &cause);
		if (status != DAT_SUCCESS)
			survey_report(&survey, wanted->ia_name, &cause);
	}
	survey_end(&survey);
	return status;
}

void catalog_report_refusal(enum caller caller, const struct provider *provider, DAT_RETURN status)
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
	if (begin(&survey, caller, NULL))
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

static DAT_RETURN list_for(enum caller caller, DAT_COUNT max_to_return, DAT_COUNT *entries_returned,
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
	if (begin(&survey, caller, NULL)) {
		if (survey.error && !survey.conf->path)
			log_once(LOG_ERROR, "cannot list the network interfaces: %s",
				 strerror(survey.error));
		status = copy_list(survey.conf->path ? &survey.conf->list : &survey.discovered,
				   max_to_return, entries_returned, list);
	}
	survey_end(&survey);
	return status;
}

DAT_RETURN dat_registry_list_providers(DAT_COUNT max_to_return, DAT_COUNT *entries_returned,
				       DAT_PROVIDER_INFO **list)
{
	return list_for(CALLER_LIBDAT2, max_to_return, entries_returned, list);
}

DAT_RETURN catalog_list_v1(DAT_COUNT max_to_return, DAT_COUNT *entries_returned,
			   DAT_PROVIDER_INFO **list)
{
	return list_for(CALLER_LIBDAT, max_to_return, entries_returned, list);
}
