/* datinfo --lookup: from any name of a thing to its interface, and from there to its adapters. */
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/datinfo/site.h"
#include "util/sysfs.h"

static const struct column columns[] = {
	{ "NAME", "name" },           { "PROVIDER", "provider" },
	{ "INTERFACE", "interface" }, { "DEVICE", "device" },
	{ "PORT", "port" },           { "ADDRESS", "address" },
	{ "HANDSHAKE", "handshake" }, { 0 },
};

struct lookup {
	const struct registry *registry;
	const char *wanted;
	json_object *adapters;
};

static void add_adapters(const struct lookup *lookup, const struct host_interface *interface)
{
	const struct entry **entries = site_names(lookup->registry);
	bool any = false;

	for (const struct entry **entry = entries; *entry; entry++) {
		struct host_interface its;

		if (!site_offers(*entry) || !site_interface(lookup->registry, *entry, &its) ||
		    strcmp(its.name, interface->name) != 0 ||
		    (site_needs_device(*entry) && !*its.device))
			continue;
		site_put_adapter(put_object(lookup->adapters, NULL), (*entry)->info.ia_name, *entry,
				 &its);
		any = true;
	}
	free(entries);
	/* An interface with no adapter still gets a row, for its address and device. */
	if (!any)
		site_put_adapter(put_object(lookup->adapters, NULL), NULL, NULL, interface);
}

static enum exit_status answer(const struct lookup *lookup, const char *kind, const char *words)
{
	put_text(document, "kind", kind);
	print("%s is %s this host, %s", lookup->wanted, words, lookup->registry->view.name);
	print("%s", "");
	print_table(lookup->adapters, columns);
	return STATUS_PASSED;
}

static enum exit_status by_adapter(const struct lookup *lookup, const struct entry *entry)
{
	struct host_interface interface;

	if (!site_interface(lookup->registry, entry, &interface))
		return refuse(
			STATUS_FAILED,
			"not found: adapter %s is for \"%s\", which this host does not have; see datinfo --check",
			lookup->wanted, entry->instance_data);
	site_put_adapter(put_object(lookup->adapters, NULL), lookup->wanted, entry, &interface);
	return answer(lookup, "adapter", "an adapter of");
}

/* scm and ucm have names for a port that has no interface, too. */
static void add_bare_ports(const struct lookup *lookup)
{
	const struct entry **entries = site_names(lookup->registry);

	for (const struct entry **entry = entries; *entry; entry++) {
		struct host_interface its;

		if (site_offers(*entry) && site_interface(lookup->registry, *entry, &its) &&
		    !*its.name && strcmp(its.device, lookup->wanted) == 0)
			site_put_adapter(put_object(lookup->adapters, NULL), (*entry)->info.ia_name,
					 *entry, &its);
	}
	free(entries);
}

static enum exit_status by_device(const struct lookup *lookup)
{
	const struct host_view *view = &lookup->registry->view;

	for (size_t i = 0; i < view->count; i++)
		if (strcmp(view->interfaces[i].device, lookup->wanted) == 0 &&
		    host_view_is_primary(view, i))
			add_adapters(lookup, &view->interfaces[i]);
	add_bare_ports(lookup);
	if (json_object_array_length(lookup->adapters) == 0)
		return refuse(STATUS_FAILED,
			      "not found: RDMA device %s has no network interface and no adapter",
			      lookup->wanted);
	return answer(lookup, "device", "an RDMA device of");
}

/* Connecting a datagram socket asks the kernel for its route, and sends nothing. */
static bool source_for(struct in_addr peer, struct in_addr *source)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(1),
				       .sin_addr = peer };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool routed = fd >= 0 && connect(fd, (struct sockaddr *)&address, size) == 0 &&
		      getsockname(fd, (struct sockaddr *)&address, &size) == 0;
	int error = errno;

	close(fd);
	errno = error;
	*source = address.sin_addr;
	return routed;
}

static const struct host_interface *owner_of(const struct host_view *view, struct in_addr address)
{
	for (size_t i = 0; address.s_addr && i < view->count; i++)
		if (view->interfaces[i].address.s_addr == address.s_addr)
			return &view->interfaces[i];
	return NULL;
}

static enum exit_status by_address(const struct lookup *lookup, struct in_addr address,
				   bool is_name)
{
	const struct host_view *view = &lookup->registry->view;
	const struct host_interface *interface = owner_of(view, address);
	struct message words = { 0 };
	struct in_addr source;

	if (interface) {
		add_adapters(lookup, interface);
		return is_name ? answer(lookup, "host", "a name of")
			       : answer(lookup, "address", "an address of");
	}
	put_text(document, "peer", dotted(address).text);
	if (!source_for(address, &source))
		return refuse(STATUS_FAILED, "not found: no adapter reaches %s: %m",
			      dotted(address).text);
	interface = owner_of(view, source);
	if (!interface)
		return refuse(STATUS_FAILED,
			      "not found: the route to %s has no address to start from",
			      dotted(address).text);
	add_adapters(lookup, interface);
	message_append(&words, "a peer at %s, reached through %s of", dotted(address).text,
		       interface->name);
	return answer(lookup, "peer", words.text);
}

static enum exit_status by_name_service(const struct lookup *lookup)
{
	const struct addrinfo hints = { .ai_family = AF_INET, .ai_socktype = SOCK_STREAM };
	struct message near = { 0 };
	struct addrinfo *found;
	int error = getaddrinfo(lookup->wanted, NULL, &hints, &found);

	if (!error) {
		struct in_addr address = ((struct sockaddr_in *)found->ai_addr)->sin_addr;

		freeaddrinfo(found);
		return by_address(lookup, address, true);
	}
	site_near_names(lookup->registry, lookup->wanted, &near);
	return refuse(
		STATUS_FAILED,
		"not found: %s is no adapter, interface or device here, and as a host name: %s%s%s",
		lookup->wanted, gai_strerror(error), *near.text ? "; near it: " : "", near.text);
}

static bool is_host_name(const char *text)
{
	if (!isalnum((unsigned char)*text) || strstr(text, ".."))
		return false;
	/* A colon is for the label of an interface, such as ib0:1. */
	while (isalnum((unsigned char)*text) || (*text && strchr("-_.:", *text)))
		text++;
	return !*text;
}

/* Returns why the text cannot be an address or a host name, or NULL if it can. */
static const char *objection(const char *text)
{
	char unscoped[INET6_ADDRSTRLEN];
	struct in6_addr address6;
	struct in_addr address;

	snprintf(unscoped, sizeof(unscoped), "%.*s", (int)strcspn(text, "%"), text);
	if (inet_pton(AF_INET6, unscoped, &address6) == 1)
		return "is an IPv6 address, and adapters use IPv4";
	if (inet_pton(AF_INET, text, &address) == 1) {
		in_addr_t number = ntohl(address.s_addr);

		return !number || number == INADDR_BROADCAST || IN_MULTICAST(number)
			       ? "is not the address of one host"
			       : NULL;
	}
	/* The resolver would take 10.1 for 10.0.0.1. */
	if (inet_aton(text, &address) ||
	    (isdigit((unsigned char)*text) && !text[strspn(text, "0123456789.:/")]))
		return "is not an IPv4 address of the form 192.0.2.1";
	return is_host_name(text) ? NULL
				  : "is not an adapter, interface, device, address or host name";
}

static enum exit_status by_other_name(const struct lookup *lookup)
{
	const struct registry *registry = lookup->registry;
	const char *wrong = objection(lookup->wanted);
	struct host_interface interface;
	struct host_fault fault;
	struct in_addr address;

	if (wrong)
		return refuse(STATUS_BAD_USAGE, "bad input: \"%s\" %s", lookup->wanted, wrong);
	if (inet_pton(AF_INET, lookup->wanted, &address) == 1)
		return by_address(lookup, address, false);
	/* This host's name means what it would in dat.conf. */
	if (host_view_resolve(&registry->view, lookup->wanted, HOST_NEED_RDMA, &interface,
			      &fault) ||
	    site_resolve(registry, lookup->wanted, HOST_NEED_ADDRESS, &interface, &fault)) {
		add_adapters(lookup, &interface);
		return answer(lookup, "host", "a name of");
	}
	return by_name_service(lookup);
}

enum exit_status look_up(const struct registry *registry, const char *wanted)
{
	const struct entry *entry = site_entry(registry, wanted);
	const struct host_interface *interface = site_interface_named(registry, wanted);

	put_text(document, "query", wanted);
	put(document, "kind", NULL);
	put(document, "peer", NULL);
	const struct lookup lookup = { registry, wanted, put_array(document, "adapters") };

	if (!*wanted || strlen(wanted) >= DAT_NAME_MAX_LENGTH)
		return refuse(STATUS_BAD_USAGE, "bad input: a name has 1 to %d bytes",
			      DAT_NAME_MAX_LENGTH - 1);
	if (entry)
		return by_adapter(&lookup, entry);
	if (interface) {
		add_adapters(&lookup, interface);
		return answer(&lookup, "interface", "an interface of");
	}
	return sysfs_port_count(registry->view.sysfs, wanted) ? by_device(&lookup)
							      : by_other_name(&lookup);
}
