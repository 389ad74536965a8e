#include "tools/datinfo/absent.h"

#include <stdio.h>
#include <string.h>

#include "tools/datinfo/site.h"

enum {
	MOST_SHOWN_IN_FULL = 3
};

struct absent absent_begin(const struct registry *registry)
{
	const struct entry_list *list = &registry->conf->list;
	size_t count = 0;

	if (request.verbose || output_is_json)
		return (struct absent){ 0 };
	for (size_t i = 0; i < list->count && count <= MOST_SHOWN_IN_FULL; i++) {
		const struct entry *entry = &list->entries[i];
		struct host_interface interface;

		count += site_offers(entry) && (!site_interface(registry, entry, &interface) ||
						(site_needs_device(entry) && !*interface.device));
	}
	return (struct absent){ .is_on = count > MOST_SHOWN_IN_FULL };
}

static void note_name(struct absent *absent, const char *instance_data)
{
	char name[sizeof(*absent->names)];

	instance_data += strspn(instance_data, " \t");
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(instance_data, " \t"), instance_data);
	for (size_t i = 0; i < absent->name_count; i++)
		if (strcmp(absent->names[i], name) == 0)
			return;
	if (absent->name_count == ABSENT_MAX_NAMES)
		absent->has_more_names = true;
	else if (*name)
		memcpy(absent->names[absent->name_count++], name, sizeof(name));
}

bool absent_takes(struct absent *absent, const struct probe *probe)
{
	if (!absent->is_on || !probe->entry || !probe->entry->line ||
	    (probe->fault.kind != FAULT_ABSENT && probe->fault.kind != FAULT_NO_DEVICE))
		return false;
	absent->count++;
	note_name(absent, probe->entry->instance_data);
	return true;
}

struct message absent_words(const struct absent *absent)
{
	struct message words = { 0 };

	message_append(&words, "%zu %s for devices or ports that this host lacks", absent->count,
		       absent->count == 1 ? "entry is" : "entries are");
	for (size_t i = 0; i < absent->name_count; i++)
		message_append(&words, "%s%s", i ? ", " : ": ", absent->names[i]);
	message_append(&words, "%s.", absent->has_more_names ? " and more" : "");
	return words;
}
