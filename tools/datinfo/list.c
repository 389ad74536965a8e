/* datinfo with no mode: the table of adapters. */
#include <stdlib.h>

#include "tools/datinfo/probe.h"
#include "tools/datinfo/site.h"

static const struct column columns[] = {
	{ "NAME", "name" },           { "PROVIDER", "provider" },
	{ "INTERFACE", "interface" }, { "DEVICE", "device" },
	{ "ADDRESS", "address" },     { "PORT", "port_state" },
	{ "OPENS", "opens" },         { "LINE", "line" },
	{ "HANDSHAKE", "handshake" }, { 0 },
};

static const char *text_of(json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key));
}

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

	site_report_conf(registry);
	json_object *adapters = put_array(document, "adapters");

	for (const struct entry **entry = entries; *entry; entry++) {
		const char *name = (*entry)->info.ia_name;

		probe_put(put_object(adapters, NULL), registry, name,
			  probe_adapter(registry, name, STEP_PORT));
	}
	print("%s", "");
	if (*entries)
		print_table(adapters, columns);
	else
		print("No adapters: no interface is up with an IPv4 address, or no provider is installed.");
	print_faults(adapters);
	for (size_t i = 0; entries[i]; i++)
		probe_print_attributes(json_object_array_get_idx(adapters, i));
	free(entries);
	return STATUS_PASSED;
}
