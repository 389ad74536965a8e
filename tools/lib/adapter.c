#include "tools/lib/adapter.h"

#include "dat/v1/hook.h"
#include "dat/v1/names.h"
#include "tools/lib/address.h"
#include "tools/lib/ends.h"
#include "tools/lib/options.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	ASYNC_EVENTS = 256,
	MAX_LISTED = 1024
};

static const char TCP_PREFIX[] = "tcp-";
static const char USUAL_FOR_V1[] = "OpenIB-cma";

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

/* Most of these opens fail, so what the library prints on either stream is hidden. */
static bool probe(struct adapter *adapter, const char *name)
{
	/* The registry's first call warns about dat.conf and the environment, which must show. */
	dat_registry_list_providers(0, &(DAT_COUNT){ 0 }, NULL);

	int out = dup(STDOUT_FILENO), err = dup(STDERR_FILENO);
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

	if (!report_verbose) {
		dup2(null, STDOUT_FILENO);
		dup2(null, STDERR_FILENO);
	}

	const char *reason = try_open(adapter, name);

	fflush(stdout);
	dup2(out, STDOUT_FILENO);
	dup2(err, STDERR_FILENO);
	close(out);
	close(err);
	close(null);
	if (reason)
		detail("Passing over %s: %s", name, reason);
	return !reason;
}

static bool probe_rdma(struct adapter *adapter, const char *name)
{
	if (strncmp(name, TCP_PREFIX, strlen(TCP_PREFIX)) == 0 || !probe(adapter, name))
		return false;
	const char *status = adapter_attribute(adapter, "DAT_IB_PORT_STATUS");

	if (!adapter_attribute_is(adapter, "DAT_IB_PROVIDER_NAME", "TCP") &&
	    (!status || strcmp(status, "ACTIVE") == 0))
		return true;
	detail("Passing over %s: its port is not active, or it is TCP under another name", name);
	abandon(adapter);
	return false;
}

static bool probe_listed(struct adapter *adapter)
{
	DAT_PROVIDER_INFO *entries = calloc(MAX_LISTED, sizeof(*entries));
	DAT_COUNT count = 0;
	bool found = false;

	if (!entries || adapter_list(entries, MAX_LISTED, &count) != DAT_SUCCESS)
		count = 0;
	for (DAT_COUNT i = 0; i < count && !found; i++)
		found = probe_rdma(adapter, entries[i].ia_name);
	free(entries);
	return found;
}

/* A dat.conf hides discovered adapters from the list, but they still open. */
static bool probe_interfaces(struct adapter *adapter)
{
	struct if_nameindex *interfaces = if_nameindex();
	bool found = false;

	if (!interfaces)
		return false;
	for (struct if_nameindex *interface = interfaces; interface->if_name && !found;
	     interface++) {
		char name[DAT_NAME_MAX_LENGTH];

		snprintf(name, sizeof(name), "ofa-v2-%s", interface->if_name);
		found = probe_rdma(adapter, name);
	}
	if_freenameindex(interfaces);
	return found;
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

static bool open_named(struct adapter *adapter, const char *name)
{
	const char *reason = try_open(adapter, name);

	return reason ? fail("cannot open %s: %s", name, reason) : finish_opening(adapter);
}

bool adapter_open(struct adapter *adapter, const char *name)
{
	report_step("opening the adapter");
	if (name)
		return open_named(adapter, name);
	if (stands_in_for_v1(&(struct v1_hook){ 0 }) && probe(adapter, USUAL_FOR_V1))
		return finish_opening(adapter);
	if (probe_listed(adapter) || probe_interfaces(adapter)) {
		say("Using %s, the first RDMA adapter that works", adapter->name);
		return finish_opening(adapter);
	}
	if (!common_options.self)
		return fail("no RDMA adapter works on this host; to run over TCP, name an adapter "
			    "such as tcp-eth0, or use --self");
	say("Using tcp-lo, as no RDMA adapter works on this host");
	return open_named(adapter, "tcp-lo");
}

bool adapter_open_usual(struct adapter *adapter, const char *name, const char *usual)
{
	report_step("opening the adapter");
	if (!name && !stands_in_for_v1(&(struct v1_hook){ 0 }) && probe(adapter, usual))
		return finish_opening(adapter);
	return adapter_open(adapter, name);
}

bool adapter_open_like(struct adapter *adapter, const char *suggestion)
{
	report_step("opening the adapter");
	if (probe(adapter, suggestion)) {
		say("Using %s, as the server does", adapter->name);
		return finish_opening(adapter);
	}
	remark("the server's adapter, %s, does not open here", suggestion);
	return adapter_open(adapter, NULL);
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
