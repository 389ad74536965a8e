/*
 * Reads instance data, "NAME [NUMBER]". NAME is tried as an interface, an IPv4 address, an RDMA
 * device (NUMBER is then its port) and this host's name, in that order.
 */
#include "util/resolve.h"

#include <arpa/inet.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/sysfs.h"

#define BLANKS " \t\r\n"
#define WORD_SIZE 256
#define SHOWN "%.64s" /* leaves room in a fault's text for the cause */

struct search {
	const struct host_view *view;
	enum host_need need;
	struct host_fault *fault;
};

bool host_is_usable(const struct host_interface *interface, enum host_need need)
{
	return interface->up && interface->address.s_addr &&
	       (need != HOST_NEED_RDMA || *interface->device);
}

bool host_is_loopback(const struct host_interface *interface)
{
	return ntohl(interface->address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

/* Returns NULL, for the caller to pass on. */
__attribute__((format(printf, 3, 4))) static const struct host_interface *
fail(const struct search *search, enum host_fault_kind kind, const char *format, ...)
{
	va_list arguments;

	search->fault->kind = kind;
	va_start(arguments, format);
	vsnprintf(search->fault->text, sizeof(search->fault->text), format, arguments);
	va_end(arguments);
	return NULL;
}

static const struct host_interface *if_usable(const struct search *search,
					      const struct host_interface *interface)
{
	if (host_is_usable(interface, search->need))
		return interface;
	if (search->need == HOST_NEED_RDMA && !*interface->device)
		return fail(search, HOST_FAULT_NO_RDMA_DEVICE, "interface %s has no RDMA device",
			    interface->name);
	if (!interface->up)
		return fail(search, HOST_FAULT_DOWN, "interface %s is down", interface->name);
	return fail(search, HOST_FAULT_NO_ADDRESS, "interface %s has no IPv4 address",
		    interface->name);
}

static const struct host_interface *with_address(const struct host_view *view,
						 struct in_addr address)
{
	for (size_t i = 0; address.s_addr && i < view->count; i++)
		if (view->interfaces[i].address.s_addr == address.s_addr)
			return &view->interfaces[i];
	return NULL;
}

/* An absent number, or 0, means the first port. Returns 0 if the device has no such port. */
static unsigned int port_number(const struct search *search, const char *device, unsigned int ports,
				const char *number)
{
	char *end;
	unsigned long port = strtoul(number, &end, 10);

	if (!*end && port <= ports)
		return port ? port : 1;
	fail(search, HOST_FAULT_NO_PORT, "RDMA device " SHOWN " has no port " SHOWN " (it has %u)",
	     device, number, ports);
	return 0;
}

static const struct host_interface *by_port(const struct search *search, const char *device,
					    unsigned int ports, const char *number)
{
	const struct host_interface *first = NULL;
	unsigned int port = port_number(search, device, ports, number);

	if (!port)
		return NULL;
	for (size_t i = 0; i < search->view->count; i++) {
		const struct host_interface *interface = &search->view->interfaces[i];

		if (interface->port != port || strcmp(interface->device, device) != 0)
			continue;
		if (host_is_usable(interface, search->need))
			return interface;
		if (!first)
			first = interface;
	}
	if (first)
		return if_usable(search, first);
	return fail(search, HOST_FAULT_NO_PORT,
		    "port %u of RDMA device " SHOWN " has no network interface", port, device);
}

/* "node1" and "node1.example.org" are one host; two names that both have a domain must agree. */
static bool is_same_host(const char *one, const char *other)
{
	size_t length = strcspn(one, ".");

	if (one[length] && strchr(other, '.'))
		return strcasecmp(one, other) == 0;
	return length == strcspn(other, ".") && strncasecmp(one, other, length) == 0;
}

static bool serves_host_name(const struct search *search, const struct host_interface *interface)
{
	return interface && host_is_usable(interface, search->need) && !host_is_loopback(interface);
}

/* Returns the usable interface, if any, whose address this line gives to our host name. */
static const struct host_interface *by_hosts_line(const struct search *search, char *line)
{
	const struct host_interface *interface;
	struct in_addr address;
	char *word, *rest;

	line[strcspn(line, "#")] = '\0';
	word = strtok_r(line, BLANKS, &rest);
	if (!word || inet_pton(AF_INET, word, &address) != 1)
		return NULL;
	interface = with_address(search->view, address);
	if (!serves_host_name(search, interface))
		return NULL;
	while ((word = strtok_r(NULL, BLANKS, &rest)))
		if (is_same_host(word, search->view->name))
			return interface;
	return NULL;
}

/* The hosts file is read directly: a name server that does not answer would stall the open. */
static const struct host_interface *by_host_name(const struct search *search)
{
	const struct host_interface *interface = NULL;
	FILE *hosts = fopen(search->view->hosts_file, "re");
	char *line = NULL;
	size_t size = 0;

	if (hosts) {
		while (!interface && getline(&line, &size, hosts) > 0)
			interface = by_hosts_line(search, line);
		free(line);
		fclose(hosts);
	}
	for (size_t i = 0; !interface && i < search->view->count; i++)
		if (serves_host_name(search, &search->view->interfaces[i]))
			interface = &search->view->interfaces[i];
	if (interface)
		return interface;
	if (search->need == HOST_NEED_RDMA)
		return fail(
			search, HOST_FAULT_NO_RDMA_DEVICE,
			"host %s has no interface that is up with an RDMA device and an IPv4 address",
			search->view->name);
	return fail(search, HOST_FAULT_NO_ADDRESS, "host %s has no IPv4 address but loopback",
		    search->view->name);
}

static const struct host_interface *find(const struct search *search, const char *name,
					 const char *number)
{
	const struct host_view *view = search->view;
	const struct host_interface *interface;
	struct in6_addr address6;
	struct in_addr address;
	unsigned int ports;

	if (!*name)
		return fail(search, HOST_FAULT_EMPTY,
			    "the instance data names no interface, address or device");
	for (size_t i = 0; i < view->count; i++)
		if (strcmp(view->interfaces[i].name, name) == 0)
			return if_usable(search, &view->interfaces[i]);
	if (inet_pton(AF_INET, name, &address) == 1) {
		interface = with_address(view, address);
		if (interface)
			return if_usable(search, interface);
		return fail(search, HOST_FAULT_ABSENT, "no interface has the address " SHOWN, name);
	}
	if (inet_pton(AF_INET6, name, &address6) == 1)
		return fail(search, HOST_FAULT_ABSENT,
			    SHOWN " is an IPv6 address, and adapters use IPv4", name);
	ports = sysfs_port_count(view->sysfs, name);
	if (ports)
		return by_port(search, name, ports, number);
	if (is_same_host(name, view->name))
		return by_host_name(search);
	return fail(search, HOST_FAULT_ABSENT,
		    "this host has no interface or RDMA device named " SHOWN, name);
}

/* Returns what follows the word. A truncated word is harmless, as it is longer than any name. */
static const char *take_word(char word[WORD_SIZE], const char *text)
{
	size_t length;

	text += strspn(text, BLANKS);
	length = strcspn(text, BLANKS);
	snprintf(word, WORD_SIZE, "%.*s", length < WORD_SIZE ? (int)length : WORD_SIZE - 1, text);
	return text + length;
}

bool host_view_resolve(const struct host_view *view, const char *instance_data, enum host_need need,
		       struct host_interface *found, struct host_fault *fault)
{
	const struct search search = { view, need, fault };
	const struct host_interface *interface;
	char name[WORD_SIZE], number[WORD_SIZE];

	take_word(number, take_word(name, instance_data ? instance_data : ""));
	interface = find(&search, name, number);
	if (interface)
		*found = *interface;
	return interface;
}

static bool port_will_do(const struct search *search, const char *sysfs,
			 const struct host_port *port, bool must_be_active)
{
	char state[SYSFS_STATE_SIZE];

	if (sysfs_is_iwarp(sysfs, port->device))
		return fail(search, HOST_FAULT_IWARP,
			    "%s is an iWARP device, and scm and ucm need InfiniBand or RoCE",
			    port->device);
	if (must_be_active && sysfs_port_state(sysfs, port, state) && strcmp(state, "ACTIVE") != 0)
		return fail(search, HOST_FAULT_DOWN, "port %u of RDMA device %s is %s, not ACTIVE",
			    port->number, port->device, state);
	return true;
}

bool host_resolve_port(const char *sysfs, const char *instance_data, bool must_be_active,
		       struct host_port *found, struct host_fault *fault)
{
	const struct search search = { .fault = fault };
	char name[WORD_SIZE], number[WORD_SIZE];

	*found = (struct host_port){ 0 };
	take_word(number, take_word(name, instance_data ? instance_data : ""));
	if (!*name)
		return fail(&search, HOST_FAULT_EMPTY, "the instance data names no device");
	unsigned int ports = sysfs_port_count(sysfs, name);

	if (!ports)
		return fail(&search, HOST_FAULT_ABSENT, "this host has no RDMA device named " SHOWN,
			    name);
	found->number = port_number(&search, name, ports, number);
	if (!found->number)
		return false;
	memccpy(found->device, name, '\0', sizeof(found->device) - 1);
	return port_will_do(&search, sysfs, found, must_be_active);
}
