/* datinfo --check. */
#include <stdlib.h>
#include <string.h>

#include "tools/datinfo/absent.h"
#include "tools/datinfo/cases.h"
#include "tools/datinfo/site.h"

static void print_fault(const struct fault *fault, const char *advice)
{
	print("  Cause: %s: %s", fault_title(fault->kind), fault->cause);
	print("  What to do: %s", advice);
}

static void print_handshake(struct handshake handshake)
{
	if (handshake.stands_in_for)
		print("  Handshake: %s, so it cannot reach a peer that speaks %s", handshake.spoken,
		      handshake.stands_in_for);
	else if (handshake.spoken)
		print("  Handshake: %s", handshake.spoken);
}

static bool check_one(const struct registry *registry, const char *name, json_object *adapters,
		      struct absent *absent)
{
	const struct probe *probe = probe_adapter(registry, name, STEP_CLOSE);

	cases_add_adapter(registry, name, probe, JUNIT_FAILED);
	if (absent_takes(absent, probe))
		return false;
	json_object *adapter = put_object(adapters, NULL);
	bool passed = probe->fault.kind == FAULT_NONE;
	const char *path = paths_name(&probe->paths);

	probe_put(adapter, registry, name, probe);
	put_text(adapter, "failed_step", passed ? NULL : probe_step_name(probe->step));
	put_text(adapter, "connection_path", path);
	if (passed) {
		const struct message address = probe_address(probe);

		print("%s: ok: opened, registered %ju bytes, connected to itself at %s and sent a message",
		      name, (uintmax_t)request.bytes, *address.text ? address.text : "its address");
	} else {
		print("%s: FAILED to %s", name, probe_step_name(probe->step));
		print_fault(&probe->fault, fault_advice(registry, name, probe->fault.kind).text);
	}
	print_handshake(site_handshake(probe->entry));
	if (path)
		print("  Connection path: %s", path);
	probe_print_attributes(adapter);
	return passed;
}

/* A fault that belongs to no one adapter. */
static bool check_conf(const struct registry *registry, bool has_names)
{
	const struct conf_view *conf = registry->conf;
	struct fault fault = { FAULT_NONE, "" };

	if (conf->path && !conf->readable)
		fault_set(&fault, FAULT_UNREADABLE_CONF, "%s could not be read", conf->path);
	else if (conf->list.skipped_count)
		fault_set(&fault, FAULT_MALFORMED_LINE, "%s (%s:%u)", conf->list.skipped->cause,
			  conf->list.skipped->path, conf->list.skipped->line);
	else if (!has_names && conf->path)
		fault_set(&fault, FAULT_UNKNOWN_NAME,
			  "%s has no entries, so programs list no adapter", conf->path);
	else if (!has_names)
		fault_set(&fault, FAULT_NO_ADDRESS,
			  "no interface is up with an IPv4 address, or no provider is installed");
	if (fault.kind == FAULT_NONE)
		return true;
	struct message advice = fault_advice(registry, NULL, fault.kind);

	fault_put(document, &fault, advice.text);
	cases_add_fault("the list of adapters", &fault, advice.text);
	print("The list of adapters: FAILED");
	print_fault(&fault, advice.text);
	return false;
}

/*
 * Checks what a program would list. Entries for other versions count only if there are no others.
 */
static bool check_all(const struct registry *registry, json_object *adapters)
{
	const struct entry_list *list =
		registry->conf->path ? &registry->conf->list : &registry->discovered;
	bool passed = check_conf(registry, list->count), any_offered = false;
	struct absent absent = absent_begin(registry);

	for (size_t i = 0; i < list->count; i++)
		any_offered |= site_offers(&list->entries[i]);
	for (size_t i = 0; i < list->count; i++) {
		const struct entry *entry = &list->entries[i];
		const char *name = entry->info.ia_name;

		if (!any_offered || (site_offers(entry) && site_entry(registry, name) == entry))
			passed &= check_one(registry, name, adapters, &absent);
	}
	if (absent.count) {
		print("Other entries: FAILED to open");
		print("  Cause: %s", absent_words(&absent).text);
		print("  What to do: Name the adapter to check, or take those lines out of dat.conf. -v shows each one.");
	}
	return passed;
}

enum exit_status check_adapters(const struct registry *registry, const char *name)
{
	if (name && (!*name || strlen(name) >= DAT_NAME_MAX_LENGTH))
		return refuse(STATUS_BAD_USAGE, "an adapter's name has 1 to %d bytes",
			      DAT_NAME_MAX_LENGTH - 1);
	site_report_conf(registry);
	put(document, "fault", NULL);
	json_object *adapters = put_array(document, "adapters");
	bool passed = name ? check_one(registry, name, adapters, &(struct absent){ 0 })
			   : check_all(registry, adapters);

	return passed ? STATUS_PASSED : STATUS_FAILED;
}
