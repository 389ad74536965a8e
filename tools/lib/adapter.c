#include "tools/lib/adapter.h"

#include "dat/v1/hook.h"
#include "dat/v1/names.h"
#include "tools/lib/address.h"
#include "tools/lib/ends.h"
#include "tools/lib/file_limit.h"
#include "tools/lib/held.h"
#include "tools/lib/options.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"

#include <errno.h>
#include <glob.h>
#include <net/if.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	ASYNC_EVENTS = 256,
	MAX_LISTED = 1024,
	/* This leaves room in a failure's message for what goes around it. */
	CAUSE_SIZE = 380,
	MAX_FAULTS = 2,
};

static const char TCP_PREFIX[] = "tcp-";
/* The defaults of OFA DAPL's dapltest, so that a peer of that kind is likely to match. */
static const char USUAL[] = "ofa-v2-ib0", USUAL_FOR_V1[] = "OpenIB-cma";

static char choice_words[ADAPTER_CHOICE_SIZE];

/* Under the names of compat-dapl's tools, we open the adapters that DAT 1.2 programs see. */
static bool stands_in_for_v1(struct v1_hook *hook)
{
	const char *name = program_invocation_short_name;

	return (strcmp(name, "dtest1") == 0 || strcmp(name, "dapltest1") == 0) &&
	       dat_extension_op(DAT_HANDLE_NULL, V1_HOOK_OPERATION, hook) == DAT_SUCCESS;
}

DAT_RETURN adapter_open_ia(const char *name, DAT_COUNT async_length, DAT_EVD_HANDLE *async_evd,
			   DAT_IA_HANDLE *ia)
{
	struct v1_hook hook;

	if (stands_in_for_v1(&hook))
		return hook.ia_openv((char *)name, async_length, async_evd, ia, V1_MAJOR, V1_MINOR,
				     DAT_FALSE);
	return dat_ia_open((char *)name, async_length, async_evd, ia);
}

static void abandon(struct adapter *adapter)
{
	dat_ia_close(adapter->ia, DAT_CLOSE_ABRUPT_FLAG);
	adapter->ia = DAT_HANDLE_NULL;
}

/* Returns NULL with the adapter open, or else the reason. */
static const char *try_open(struct adapter *adapter, const char *name)
{
	DAT_IA_HANDLE ia;

	*adapter = (struct adapter){ 0 };
	if (strlen(name) >= sizeof(adapter->name))
		return "the name is too long";
	snprintf(adapter->name, sizeof(adapter->name), "%s", name);
	call_begin();

	DAT_RETURN code = adapter_open_ia(adapter->name, ASYNC_EVENTS, &adapter->async_evd, &ia);

	if (DAT_GET_TYPE(code) == DAT_PROVIDER_NOT_FOUND)
		return "there is no such adapter on this host (DAT_PROVIDER_NOT_FOUND)";
	if (call_end("open", code) != DAT_SUCCESS)
		return return_words(code);
	adapter->ia = ia;
	code = adapter_query(adapter);
	if (code != DAT_SUCCESS || address_of(adapter).any.sa_family == AF_UNSPEC) {
		abandon(adapter);
		return code != DAT_SUCCESS ? return_words(code) : "it has no address";
	}
	return NULL;
}

/* Why an open failed. The library's own words say more than its code. */
struct cause {
	char text[CAUSE_SIZE];
	bool is_logged;
	bool hides_line; /* even if the text has room for only a part of it */
};

static bool take_cause(const char *line, void *context)
{
	struct cause *cause = context;
	const char *words = held_cause_of_open(line);

	/* OFA DAPL's library says much about each adapter that is absent. */
	if (!words)
		return !cause->hides_line || held_is_ours(line);
	if (cause->is_logged)
		return !cause->hides_line;
	cause->is_logged = true;
	snprintf(cause->text, sizeof(cause->text), "%s", words);
	return !cause->hides_line && strlen(words) >= sizeof(cause->text);
}

/* A try that fails is part of the search if "is_guess", and then prints no more than warnings. */
static bool open_or_explain(struct adapter *adapter, const char *name, bool is_guess,
			    struct cause *cause)
{
	/* The registry's first call warns about dat.conf and the environment, which must show. */
	dat_registry_list_providers(0, &(DAT_COUNT){ 0 }, NULL);
	held_begin(is_guess ? HELD_BOTH : HELD_STDERR);

	const char *reason = try_open(adapter, name);

	*cause = (struct cause){ .hides_line = is_guess && !report_verbose };
	held_end(reason ? take_cause : NULL, cause);
	if (reason && !cause->is_logged)
		snprintf(cause->text, sizeof(cause->text), "%s", reason);
	return !reason;
}

/* Leaves out the registry's advice, which names other adapters. */
static bool guess(struct adapter *adapter, const char *name, struct cause *cause)
{
	if (open_or_explain(adapter, name, true, cause))
		return true;

	char *advice = strstr(cause->text, "; ");

	if (advice)
		*advice = '\0';
	return false;
}

/* What is wrong with the adapters that this host has, as "NAME: cause; NAME: cause". */
struct search {
	char faults[CAUSE_SIZE];
	size_t count;
};

/* A dat.conf lists many adapters that a host lacks, and most interfaces have no device. */
static bool is_merely_absent(const struct cause *cause)
{
	static const char *const phrases[] = { "has no RDMA device", "has no interface",
					       "has no port", "no interface has",
					       "no RDMA adapter" };

	if (!cause->is_logged)
		return strstr(cause->text, "DAT_PROVIDER_NOT_FOUND") ||
		       strstr(cause->text, "DAT_INVALID_ADDRESS") ||
		       strstr(cause->text, "DAT_INTERNAL_ERROR");
	for (size_t i = 0; i < sizeof(phrases) / sizeof(*phrases); i++)
		if (strstr(cause->text, phrases[i]))
			return true;
	return false;
}

static bool pass_over(struct search *search, const char *name, const struct cause *cause)
{
	const size_t used = strlen(search->faults), room = sizeof(search->faults) - used;

	detail("Passing over %s: %s", name, cause->text);
	if (search->count == MAX_FAULTS || is_merely_absent(cause) ||
	    strstr(search->faults, cause->text))
		return false;

	int length = snprintf(search->faults + used, room, "%s%s: %s", used ? "; " : "", name,
			      cause->text);

	if ((size_t)length >= room)
		search->faults[used ? used : room - 1] = '\0'; /* only the first is cut short */
	search->count++;
	return false;
}

static const char *usual_name(void)
{
	return stands_in_for_v1(&(struct v1_hook){ 0 }) ? USUAL_FOR_V1 : USUAL;
}

static bool is_tcp(const struct adapter *adapter)
{
	return adapter_attribute_is(adapter, "DAT_IB_PROVIDER_NAME", "TCP");
}

static bool try_candidate(struct search *search, struct adapter *adapter, const char *name)
{
	struct cause cause;

	if (!guess(adapter, name, &cause))
		return pass_over(search, name, &cause);

	const char *status = adapter_attribute(adapter, "DAT_IB_PORT_STATUS");

	if (status && strcmp(status, "ACTIVE") != 0)
		snprintf(cause.text, sizeof(cause.text), "its port is %s, not ACTIVE", status);
	else if (is_tcp(adapter) && strcmp(name, usual_name()) != 0)
		strcpy(cause.text, "dat.conf runs it over TCP");
	else
		return true;
	abandon(adapter);
	return pass_over(search, name, &cause);
}

static bool try_other(struct search *search, struct adapter *adapter, const char *name)
{
	return strcmp(name, usual_name()) != 0 &&
	       strncmp(name, TCP_PREFIX, strlen(TCP_PREFIX)) != 0 &&
	       try_candidate(search, adapter, name);
}

static bool try_listed(struct search *search, struct adapter *adapter)
{
	DAT_PROVIDER_INFO *entries = calloc(MAX_LISTED, sizeof(*entries));
	DAT_COUNT count = 0;
	bool found = false;

	if (!entries || adapter_list(entries, MAX_LISTED, &count) != DAT_SUCCESS)
		count = 0;
	for (DAT_COUNT i = 0; i < count && !found; i++)
		found = try_other(search, adapter, entries[i].ia_name);
	free(entries);
	return found;
}

/* A dat.conf hides discovered adapters from the list, but they still open. */
static bool try_interfaces(struct search *search, struct adapter *adapter)
{
	struct if_nameindex *interfaces = if_nameindex();
	bool found = false;

	if (!interfaces)
		return false;
	for (struct if_nameindex *interface = interfaces; interface->if_name && !found;
	     interface++) {
		char name[DAT_NAME_MAX_LENGTH];

		snprintf(name, sizeof(name), "ofa-v2-%s", interface->if_name);
		found = try_other(search, adapter, name);
	}
	if_freenameindex(interfaces);
	return found;
}

static const char *search_words(const struct search *search)
{
	glob_t devices;

	if (search->count)
		return search->faults;
	if (glob("/sys/class/infiniband/*", GLOB_NOSORT, NULL, &devices) != 0)
		return "the kernel shows no RDMA device";
	globfree(&devices);
	return "none of those tried opens on its RDMA devices";
}

static bool finish_opening(struct adapter *adapter)
{
	results_identify("adapter", adapter->name);
	ends_note_own(adapter);
	for (DAT_COUNT i = 0; i < adapter->provider.num_provider_specific_attr; i++) {
		const DAT_NAMED_ATTR *attribute = &adapter->provider.provider_specific_attr[i];

		results_attribute(attribute->name, attribute->value);
		detail("%s: %s = %s", adapter->name, attribute->name, attribute->value);
	}
	if (TIMED_CALL("PZ create", dat_pz_create, adapter->ia, &adapter->pz))
		return true;
	abandon(adapter);
	return false;
}

/* A later open may have threads beside it, whose lines must not be held back. */
static bool open_named(struct adapter *adapter, const char *name, bool is_first)
{
	struct cause cause;
	const char *reason = !is_first ? try_open(adapter, name)
			     : open_or_explain(adapter, name, false, &cause) ? NULL
									     : cause.text;

	return reason ? fail("cannot open %s: %s", name, reason) : finish_opening(adapter);
}

const char *adapter_choice_words(void)
{
	return choice_words;
}

static bool open_default(struct adapter *adapter)
{
	struct search search = { 0 };

	if (try_candidate(&search, adapter, usual_name()) || try_listed(&search, adapter) ||
	    try_interfaces(&search, adapter)) {
		snprintf(choice_words, sizeof(choice_words), "Using %s, %s", adapter->name,
			 is_tcp(adapter) ? "which dat.conf runs over TCP"
					 : "the first RDMA adapter that works");
		say("%s", choice_words);
		return finish_opening(adapter);
	}
	if (!common_options.self)
		return fail(
			"no RDMA adapter works on this host (%s); run datinfo for more, or name a "
			"TCP adapter such as tcp-eth0",
			search_words(&search));
	text_clean(search.faults, false);
	snprintf(choice_words, sizeof(choice_words),
		 "Using tcp-lo, as no RDMA adapter works on this host (%s)%s",
		 search_words(&search), search.count ? "; run datinfo for more" : "");
	say("%s", choice_words);
	return open_named(adapter, "tcp-lo", true);
}

bool adapter_open(struct adapter *adapter, const char *name)
{
	static atomic_bool has_opened;
	const bool is_first = !atomic_exchange(&has_opened, true);

	report_step("opening the adapter");
	return name ? open_named(adapter, name, is_first) : open_default(adapter);
}

bool adapter_open_like(struct adapter *adapter, const char *suggestion)
{
	struct cause cause;

	report_step("opening the adapter");
	if (guess(adapter, suggestion, &cause)) {
		say("Using %s, as the server does", adapter->name);
		return finish_opening(adapter);
	}
	say("The server's adapter, %s, does not open here: %s", suggestion, cause.text);
	return adapter_open(adapter, NULL);
}

void adapter_copy_attributes(const struct adapter *adapter, struct adapter_attributes *copy)
{
	const DAT_NAMED_ATTR *given = adapter->provider.provider_specific_attr;

	for (int i = 0;
	     i < adapter->provider.num_provider_specific_attr && i < ADAPTER_MAX_ATTRIBUTES; i++) {
		snprintf(copy->all[i].name, sizeof(copy->all[i].name), "%s", given[i].name);
		snprintf(copy->all[i].value, sizeof(copy->all[i].value), "%s", given[i].value);
	}
}

void adapter_record_attributes(const struct adapter_attributes *copy)
{
	for (size_t i = 0; i < ADAPTER_MAX_ATTRIBUTES && copy->all[i].name[0]; i++)
		results_attribute(copy->all[i].name, copy->all[i].value);
}

bool adapter_has_endpoints(const struct adapter *adapter, size_t count)
{
	char message[CAUSE_SIZE];

	if (count <= (size_t)adapter->limits.max_eps)
		return true;
	snprintf(message, sizeof(message), "%s allows %d endpoints, not %zu", adapter->name,
		 adapter->limits.max_eps, count);
	if (is_tcp(adapter))
		file_limit_explain(message, sizeof(message), (size_t)adapter->limits.max_eps);
	return fail("%s", message);
}

bool adapter_close(struct adapter *adapter, DAT_CLOSE_FLAGS how)
{
	if (!adapter->ia)
		return true;
	report_step("closing the adapter");

	bool freed = TIMED_CALL("PZ free", dat_pz_free, adapter->pz);
	bool closed =
		TIMED_CALL("close", dat_ia_close, adapter->ia, freed ? how : DAT_CLOSE_ABRUPT_FLAG);

	adapter->ia = DAT_HANDLE_NULL;
	return freed && closed;
}
