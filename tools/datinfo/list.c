/* datinfo with no mode: the table of adapters. */
#include <stdlib.h>

#include "tools/datinfo/absent.h"
#include "tools/datinfo/cases.h"
#include "tools/datinfo/site.h"

static const struct column columns[] = {
	{ "NAME", "name" },           { "PROVIDER", "provider" },
	{ "INTERFACE", "interface" }, { "DEVICE", "device" },
	{ "ADDRESS", "address" },     { "PORT", "port_state" },
	{ "OPENS", "opens" },         { "LINE", "line" },
	{ "HANDSHAKE", "handshake" }, { 0 },
};

static void print_faults(json_object *adapters)
{
	bool any = false;

	for (size_t i = 0; i < json_object_array_length(adapters); i++) {
		json_object *adapter = json_object_array_get_idx(adapters, i);
		json_object *fault = json_object_object_get(adapter, "fault");

		if (!fault)
			continue;
		if (!any)
			print("%s", "");
		any = true;
		print("%s: %s", text_of(adapter, "name"), text_of(fault, "cause"));
	}
	if (any)
		print("datinfo --check NAME says what to do.");
}

enum exit_status list_adapters(const struct registry *registry)
{
	const struct entry **entries = site_names(registry);
	struct absent absent = absent_begin(registry);

	site_report_conf(registry);
	json_object *adapters = put_array(document, "adapters");

	for (const struct entry **entry = entries; *entry; entry++) {
		const char *name = (*entry)->info.ia_name;
		const struct probe *probe = probe_adapter(registry, name, STEP_PORT);

		/* The list succeeds whether or not they open. */
		cases_add_adapter(registry, name, probe, JUNIT_SKIPPED);
		if (!absent_takes(&absent, probe))
			probe_put(put_object(adapters, NULL), registry, name, probe);
	}
	print("%s", "");
	if (json_object_array_length(adapters))
		print_table(adapters, columns);
	else
		print("No adapters: no interface is up with an IPv4 address, or no provider is installed.");
	print_faults(adapters);
	if (absent.count) {
		print("%s", "");
		print("%s", absent_words(&absent).text);
		print("datinfo -v lists them.");
	}
	for (size_t i = 0; i < json_object_array_length(adapters); i++)
		probe_print_attributes(json_object_array_get_idx(adapters, i));
	free(entries);
	return STATUS_PASSED;
}
