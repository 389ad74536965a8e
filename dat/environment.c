/* Searches the environment for variables that the user expects to have an effect. */
#include "dat/environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dat/library.h"
#include "dat/spelling.h"
#include "util/log.h"
#include "util/setting.h"

#define NAME_SIZE 64
#define LIST_SIZE 1024

/* What OFA DAPL 2.1.10 and compat-dapl read and we do not. A final "_" stands for any ending. */
static const char *const unused[] = {
	"DAPL_LOOPBACK",       "DAPL_MAX_CM_RESPONSE_TIME",
	"DAPL_MAX_CM_RETRIES", "DAPL_MCM_",
	"DAPL_UCM_ARRAY_BITS", "DAPL_UCM_CQ_SIZE",
	"DAPL_UCM_ENTRY_BITS", "DAPL_UCM_TIMER",
	"DAPL_UCM_TX_BURST",   NULL,
};
/* Any name in these families is a setting of scm or ucm, or else was meant for one. */
static const char *const families[] = { "DAPL_NETWORK_", "DAPL_SCM_", "DAPL_UCM_", NULL };
static const char *const of_queue_pairs[] = {
	"DAPL_ACK_RETRY", "DAPL_ACK_TIMER", "DAPL_GLOBAL_ROUTING", "DAPL_HOP_LIMIT", "DAPL_IB_PKEY",
	"DAPL_IB_SL",     "DAPL_RNR_RETRY", "DAPL_RNR_TIMER",      "DAPL_TCLASS",    NULL,
};

/* Gets the name from NAME=VALUE. False unless it begins like ours and counts as set. */
static bool take_name(const char *variable, char name[static NAME_SIZE])
{
	size_t length = strcspn(variable, "=");

	if (strncasecmp(variable, "DA", strlen("DA")) != 0 || length >= NAME_SIZE)
		return false;
	snprintf(name, NAME_SIZE, "%.*s", (int)length, variable);
	const char *value = secure_getenv(name);

	return value && *value;
}

/* Leaving out the unit counts as one mistake. */
static size_t distance_from_setting(const char *name, const char *setting)
{
	size_t length = strlen(name);

	if (strncmp(name, setting, length) == 0 && strcmp(setting + length, "_MS") == 0)
		return 1;
	return spelling_distance(name, setting);
}

static bool is_among(const char *name, const char *const *names, size_t most_edits)
{
	for (; *names; names++) {
		size_t length = strlen(*names);

		if ((*names)[length - 1] == '_' ? strncmp(name, *names, length) == 0
						: spelling_distance(name, *names) <= most_edits)
			return true;
	}
	return false;
}

/* The setting that has this name or nearly has it, or NULL. DAPL_MCM_RETRY is no misspelling. */
static const char *nearest_setting(const char *name)
{
	size_t least = SPELLING_MAX_EDITS + 1;
	const char *nearest = NULL;

	if (is_among(name, unused, 0))
		return NULL;
	for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
		size_t distance = distance_from_setting(name, setting_name(setting));

		if (distance < least) {
			least = distance;
			nearest = setting_name(setting);
		}
	}
	return nearest;
}

void environment_warn_of_misspelt(void)
{
	char name[NAME_SIZE];

	for (char **variable = environ; variable && *variable; variable++) {
		const char *meant = take_name(*variable, name) ? nearest_setting(name) : NULL;

		if (meant && strcmp(meant, name) != 0)
			log_once(LOG_ERROR, "ignoring %s: did you mean %s?", name, meant);
	}
}

/* One line for them all, since a site may set a dozen for each of a thousand processes. */
static bool list_variables(bool (*is_wanted)(const char *name), char list[static LIST_SIZE])
{
	char name[NAME_SIZE];

	*list = '\0';
	for (char **variable = environ; variable && *variable; variable++) {
		size_t used = strlen(list);

		if (take_name(*variable, name) && is_wanted(name))
			snprintf(list + used, LIST_SIZE - used, "%s%s", used ? ", " : "", name);
	}
	return *list;
}

static bool is_unused(const char *name)
{
	return (is_among(name, unused, SPELLING_MAX_EDITS) || is_among(name, families, 0)) &&
	       !nearest_setting(name);
}

/* Only OFA DAPL has an mcm, and then the other providers are likely to be its own too. */
void environment_warn_of_unused(void)
{
	char list[LIST_SIZE];

	if (list_variables(is_unused, list) && !library_is_installed(LIBRARY_MCM))
		log_once(LOG_ERROR, "ignoring %s: dapl-ng has no such setting", list);
}

static bool is_only_for_scm_and_ucm(const char *name)
{
	const char *setting = nearest_setting(name);

	return setting && strcmp(setting, name) == 0 &&
	       (is_among(name, families, 0) || is_among(name, of_queue_pairs, 0));
}

void environment_note_open(const char *adapter, bool is_scm_or_ucm)
{
	static bool has_opened;
	char list[LIST_SIZE];

	if (!has_opened && !is_scm_or_ucm && list_variables(is_only_for_scm_and_ucm, list))
		log_once(LOG_ERROR, "ignoring %s on %s: only scm and ucm have such settings", list,
			 adapter);
	has_opened = true;
}
