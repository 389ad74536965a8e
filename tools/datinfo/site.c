#include "tools/datinfo/site.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dat/conf.h"
#include "dat/library.h"
#include "dat/spelling.h"
#include "dat/v1/names.h"
#include "tools/lib/number.h"
#include "util/libc.h"
#include "util/setting.h"

enum {
	MAX_NEAR_NAMES = 8,
};

/* A pipe can be read once, and libdat2 reads the file again for each adapter that is tried. */
static void keep_piped_conf(void)
{
	const char *path = setting_text(SETTING_DAT_OVERRIDE);
	char bytes[BUFSIZ], name[64];
	struct stat status;
	ssize_t length;

	if (!path || stat(path, &status) || !S_ISFIFO(status.st_mode))
		return;
	int in = open(path, O_RDONLY | O_CLOEXEC), copy = memory_file_open("dat.conf");

	for (size_t size = 0; size <= CONF_MAX_FILE_SIZE; size += length) {
		length = read(in, bytes, sizeof(bytes));
		if (length <= 0 || write(copy, bytes, length) != length)
			break;
	}
	snprintf(name, sizeof(name), "/proc/self/fd/%d", copy);
	if (in >= 0 && copy >= 0)
		setenv(setting_name(SETTING_DAT_OVERRIDE), name, 1);
	close(in);
}

bool site_begin(struct registry *registry, const char *name)
{
	/* This tool reports the libraries' errors, so undo any setting that hides them. */
	static const enum setting logging[] = { SETTING_DAT_DBG_TYPE, SETTING_DAT_DBG_DEST,
						SETTING_DBG_TYPE, SETTING_DBG_LEVEL,
						SETTING_DBG_DEST };

	for (size_t i = 0; i < sizeof(logging) / sizeof(*logging); i++)
		unsetenv(setting_name(logging[i]));
	keep_piped_conf();
	library_set_home(dlsym(RTLD_NEXT, "dat_ia_openv"));
	return registry_begin(registry, request.key.dapl_version_major) &&
	       registry_scan(registry, name);
}

void site_report_conf(const struct registry *registry)
{
	const struct conf_view *conf = registry->conf;
	json_object *object = put_object(document, "dat_conf");

	put_text(object, "path", conf->path);
	put_flag(object, "readable", conf->readable);
	put_text(object, "second_path", conf->second_path);
	put_number(object, "entries", conf->list.count);
	json_object *lines = put_array(object, "malformed");

	for (size_t i = 0; i < conf->list.skipped_count; i++) {
		json_object *line = put_object(lines, NULL);

		put_text(line, "path", conf->list.skipped[i].path);
		put_number(line, "line", conf->list.skipped[i].line);
		put_text(line, "cause", conf->list.skipped[i].cause);
	}
	if (!conf->path)
		print("dat.conf: none, so adapters are named after the interfaces");
	else if (!conf->readable)
		print("dat.conf: %s, which cannot be read", conf->path);
	else
		print("dat.conf: %s%s%s (entries: %zu%s)", conf->path,
		      conf->second_path ? " and " : "", conf->second_path ? conf->second_path : "",
		      conf->list.count, conf->list.skipped_count ? ", and malformed lines" : "");
}

bool site_offers(const struct entry *entry)
{
	return !entry->for_kernel && !entry->nondefault &&
	       entry->info.dapl_version_major == request.key.dapl_version_major;
}

const struct entry *site_entry(const struct registry *registry, const char *name)
{
	const struct entry_list *lists[] = { &registry->conf->list, &registry->discovered };
	const struct entry *found = NULL;

	for (size_t i = 0; i < sizeof(lists) / sizeof(*lists); i++) {
		for (size_t j = 0; j < lists[i]->count; j++) {
			const struct entry *entry = &lists[i]->entries[j];

			if (strcmp(entry->info.ia_name, name) != 0)
				continue;
			if (site_offers(entry))
				return entry;
			if (!found)
				found = entry;
		}
	}
	return found;
}

const struct entry **site_names(const struct registry *registry)
{
	const struct entry_list *conf = &registry->conf->list, *discovered = &registry->discovered;
	size_t total = conf->count + discovered->count, count = 0;
	const struct entry **names = allocated(calloc(total + 1, sizeof(*names)));

	for (size_t i = 0; i < total; i++) {
		const struct entry *entry =
			i < conf->count ? &conf->entries[i] : &discovered->entries[i - conf->count];

		if (site_entry(registry, entry->info.ia_name) == entry)
			names[count++] = entry;
	}
	return names;
}

bool site_needs_device(const struct entry *entry)
{
	return library_kind(entry->library) != LIBRARY_KIND_TCP;
}

bool site_takes_port(const struct entry *entry)
{
	return entry && library_takes_port(entry->library);
}

const struct host_interface *site_interface_named(const struct registry *registry, const char *name)
{
	for (size_t i = 0; i < registry->view.count; i++)
		if (strcmp(registry->view.interfaces[i].name, name) == 0)
			return &registry->view.interfaces[i];
	return NULL;
}

/* The search finds only usable interfaces, so we repeat it with all of them made to look usable. */
bool site_resolve(const struct registry *registry, const char *instance_data, enum host_need need,
		  struct host_interface *interface, struct host_fault *fault)
{
	struct host_view mended = registry->view;
	struct host_interface found;

	*interface = (struct host_interface){ 0 };
	if (host_view_resolve(&registry->view, instance_data, need, interface, fault))
		return true;
	mended.interfaces = allocated(calloc(mended.count + 1, sizeof(*mended.interfaces)));
	for (size_t i = 0; i < mended.count; i++) {
		mended.interfaces[i] = registry->view.interfaces[i];
		mended.interfaces[i].up = true;
		if (!mended.interfaces[i].address.s_addr)
			mended.interfaces[i].address.s_addr = htonl(INADDR_LOOPBACK);
	}
	bool exists = host_view_resolve(&mended, instance_data, HOST_NEED_ADDRESS, &found, fault);
	const struct host_interface *real =
		exists ? site_interface_named(registry, found.name) : NULL;

	free(mended.interfaces);
	if (real)
		*interface = *real;
	return real;
}

const struct host_interface *site_interface_on(const struct registry *registry,
					       const struct host_port *port)
{
	const struct host_interface *first = NULL;

	for (size_t i = 0; i < registry->view.count; i++) {
		const struct host_interface *interface = &registry->view.interfaces[i];

		if (interface->port != port->number || strcmp(interface->device, port->device) != 0)
			continue;
		if (host_is_usable(interface, HOST_NEED_RDMA))
			return interface;
		if (!first)
			first = interface;
	}
	return first;
}

/* The interface's address and state are left out, as scm and ucm do not depend on them. */
static bool find_port(const struct registry *registry, const char *instance_data,
		      struct host_interface *interface)
{
	struct host_fault fault;
	struct host_port port;

	host_resolve_port(registry->view.sysfs, instance_data, false, &port, &fault);
	const struct host_interface *on_it =
		port.number ? site_interface_on(registry, &port) : NULL;

	*interface = (struct host_interface){ .port = port.number, .up = true, .has_link = true };
	memcpy(interface->device, port.device, sizeof(interface->device));
	if (on_it)
		memcpy(interface->name, on_it->name, sizeof(interface->name));
	return port.number;
}

bool site_interface(const struct registry *registry, const struct entry *entry,
		    struct host_interface *interface)
{
	struct host_fault fault;

	if (site_takes_port(entry))
		return find_port(registry, entry->instance_data, interface);
	return site_resolve(registry, entry->instance_data,
			    site_needs_device(entry) ? HOST_NEED_RDMA : HOST_NEED_ADDRESS,
			    interface, &fault);
}

struct handshake site_handshake(const struct entry *entry)
{
	if (!entry)
		return (struct handshake){ NULL, NULL };
	struct entry loaded = entry->info.dapl_version_major == V1_MAJOR && !entry->is_borrowed
				      ? v1_effective(entry)
				      : registry_effective(entry);

	return (struct handshake){ library_handshake(loaded.library), loaded.stands_in_for };
}

/* A table has one column for both members. */
static void put_handshake(json_object *object, struct handshake handshake)
{
	struct message words = { 0 };

	message_append(&words, "%s", handshake.spoken ? handshake.spoken : "");
	if (handshake.stands_in_for && !output_is_json)
		message_append(&words, ", in place of %s", handshake.stands_in_for);
	put_text(object, "handshake", words.text);
	put_text(object, "stands_in_for", handshake.stands_in_for);
}

void site_put_adapter(json_object *object, const char *name, const struct entry *entry,
		      const struct host_interface *interface)
{
	bool has_device = *interface->device && (!entry || site_needs_device(entry));

	put_text(object, "name", name);
	put_text(object, "path", entry ? entry->path : NULL);
	put(object, "line", entry && entry->line ? new_whole_number(entry->line) : NULL);
	put_text(object, "provider", entry ? entry->library : NULL);
	put_text(object, "instance_data", entry ? entry->instance_data : NULL);
	put_text(object, "interface", interface->name);
	put_text(object, "device", has_device ? interface->device : NULL);
	put(object, "port", has_device ? new_whole_number(interface->port) : NULL);
	put_text(object, "address", dotted(interface->address).text);
	put_handshake(object, site_handshake(entry));
}

/* The closest names come first. Names that merely contain it (ofa-v2-ib0 for ib0) come last. */
void site_near_names(const struct registry *registry, const char *name, struct message *names)
{
	const struct entry **entries = site_names(registry);
	size_t count = 0;

	for (size_t edits = 0; edits <= SPELLING_MAX_EDITS + 1; edits++) {
		for (const struct entry **entry = entries; *entry && count < MAX_NEAR_NAMES;
		     entry++) {
			const char *other = (*entry)->info.ia_name;
			size_t distance = spelling_distance(name, other);

			if (edits <= SPELLING_MAX_EDITS
				    ? distance == edits
				    : distance > SPELLING_MAX_EDITS && strcasestr(other, name))
				message_append(names, "%s%s", count++ ? ", " : "", other);
		}
	}
	free(entries);
}
