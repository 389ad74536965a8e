/* This host's adapter names and their interfaces, as far as is known without opening any. */
#ifndef TOOLS_DATINFO_SITE_H
#define TOOLS_DATINFO_SITE_H

#include "tools/datinfo/datinfo.h"

/* Begins and scans the registry. Call it after the settings in force have been recorded. */
bool site_begin(struct registry *registry, const char *name);

/* Says which dat.conf was read, and records its malformed lines. */
void site_report_conf(const struct registry *registry);

/* An entry for each name, dat.conf's first. NULL ends the array, which the caller frees. */
const struct entry **site_names(const struct registry *registry);

/* The entry that best stands for a name, or NULL. */
const struct entry *site_entry(const struct registry *registry, const char *name);

/* Whether dat.conf offers the entry to programs of the API version that is asked for. */
bool site_offers(const struct entry *entry);

/* Whether its provider is any but the TCP one. */
bool site_needs_device(const struct entry *entry);

/* Whether it is for scm or ucm. The entry may be NULL. */
bool site_takes_port(const struct entry *entry);

struct handshake {
	const char *spoken;        /* NULL if the provider is unknown */
	const char *stands_in_for; /* NULL if it speaks what the entry asks for */
};

/* The entry may be NULL. */
struct handshake site_handshake(const struct entry *entry);

/* One that is usable goes first. NULL if the port has none. */
const struct host_interface *site_interface_on(const struct registry *registry,
					       const struct host_port *port);

const struct host_interface *site_interface_named(const struct registry *registry,
						  const char *name);

/*
 * The interface that an entry names, usable or not. False, with no name or device, if there is
 * none. For scm and ucm it holds the device and port, and a name only if the port has an interface.
 */
bool site_interface(const struct registry *registry, const struct entry *entry,
		    struct host_interface *interface);

/* As host_view_resolve, but an interface that is down or has no address is found too. */
bool site_resolve(const struct registry *registry, const char *instance_data, enum host_need need,
		  struct host_interface *interface, struct host_fault *fault);

/* Adds the members that every mode gives an adapter. The entry may be NULL. */
void site_put_adapter(json_object *object, const char *name, const struct entry *entry,
		      const struct host_interface *interface);

/* Appends the names of which `name` may be a misspelling, separated by commas. */
void site_near_names(const struct registry *registry, const char *name, struct message *names);

#endif
