#include "tools/datinfo/fault.h"

#include <stdarg.h>
#include <stdio.h>

#include "tools/datinfo/site.h"
#include "tools/lib/file_limit.h"
#include "util/sysfs.h"

enum {
	MAX_INTERFACES_NAMED = 16
};

/* The keys are part of the JSON schema. */
static const struct {
	const char *key, *title, *advice;
} kinds[FAULT_KINDS] = {
	[FAULT_UNKNOWN_NAME] = { "unknown_name", "unknown name",
				 "Run datinfo with no arguments to see this host's names." },
	[FAULT_UNREADABLE_CONF] = { "unreadable_conf", "unreadable dat.conf",
				    "Make the file readable, or correct or unset DAT_OVERRIDE." },
	[FAULT_MALFORMED_LINE] = { "malformed_line", "malformed line",
				   "Correct the line. datinfo --conf prints good ones, and dat.conf(5) explains them." },
	[FAULT_NOT_OFFERED] = { "not_offered", "entry not offered",
				"Programs can open only a line that starts its version with u and says default." },
	[FAULT_VERSION] = { "version_mismatch", "version mismatch",
			    "Use an entry for the program's version. A u2.0 entry serves both 2.0 and 1.2, and datinfo --conf prints such entries." },
	[FAULT_THREAD_SAFETY] = { "thread_safety_mismatch", "thread-safety mismatch",
				  "Write threadsafe in field 3 of the line; all the providers of dapl-ng are." },
	[FAULT_LIBRARY] = { "library", "unusable library",
			    "Install what the loader asks for, or put the provider's full path in field 5 of the line." },
	[FAULT_ABSENT] = { "absent", "absent interface or device",
			   "Name one that exists in field 7 of the line, or replace the file with the output of datinfo --conf." },
	[FAULT_NO_DEVICE] = { "no_rdma_device", "no RDMA device",
			      "Load the device's driver (rdma link lists the devices), or use a tcp- adapter." },
	[FAULT_IWARP] = { "iwarp_device", "wrong kind of device",
			  "Use a name for libdaplofa.so.2, such as ofa-v2-INTERFACE: iWARP connects only through rdma_cm." },
	[FAULT_NO_DEVICE_FILE] = { "no_device_file", "missing device file",
				   "Load that module with modprobe. A container needs /dev/infiniband passed in." },
	[FAULT_PORT_DOWN] = { "port_down", "port down",
			      "Bring it up with ip link set INTERFACE up. If it stays down, look at the cable and the switch; on InfiniBand, INIT means that no subnet manager is running." },
	[FAULT_NO_ADDRESS] = { "no_address", "no address",
			       "rdma_cm and TCP connect by IPv4 address, even on InfiniBand. Give it one with ip address add ADDRESS/PREFIX dev INTERFACE, or use scm or ucm." },
	[FAULT_PERMISSION] = { "permission", "no permission",
			       "Give this user read and write access to the files in /dev/infiniband. A container must be allowed those devices too." },
	[FAULT_LOCKED_MEMORY] = { "locked_memory", "locked-memory limit",
				  "Raise it where the job runs: ulimit -l unlimited, memlock in /etc/security/limits.conf, or LimitMEMLOCK=infinity for the service that starts jobs." },
	[FAULT_PROVIDER] = { "provider", "the provider refuses",
			     "Check the line's instance data, and that the device's verbs driver (ibverbs-providers) is installed." },
	[FAULT_CONNECTION] = { "connection", "no connection to itself",
			       "The adapter opens, so check that lo is up and that no firewall stops its own address. DAPL_TRACE=FILE records each step." },
	[FAULT_CRASH] = { "crash", "the provider crashed",
			  "Check that the library in the line is a DAT 2.0 provider built for this system." },
	[FAULT_HANG] = { "hang", "the provider hangs",
			 "Look in the kernel's log for the device. On a slow host, raise --timeout." },
	[FAULT_SYSTEM] = { "system", "system error",
			   "Check this process's limits on memory, processes and open files." },
};

static bool may_be_for_want_of_files(enum fault_kind kind)
{
	return kind == FAULT_LIBRARY || kind == FAULT_PROVIDER || kind == FAULT_CONNECTION ||
	       kind == FAULT_SYSTEM;
}

void fault_set(struct fault *fault, enum fault_kind kind, const char *format, ...)
{
	va_list arguments;

	fault->kind = kind;
	va_start(arguments, format);
	vsnprintf(fault->cause, sizeof(fault->cause), format, arguments);
	va_end(arguments);
	if (may_be_for_want_of_files(kind) &&
	    file_limit_explain(fault->cause, sizeof(fault->cause), 0))
		fault->kind = FAULT_SYSTEM;
}

enum fault_kind fault_of_host(enum host_fault_kind kind)
{
	switch (kind) {
	case HOST_FAULT_EMPTY:
	case HOST_FAULT_ABSENT:
	case HOST_FAULT_NO_PORT:
		return FAULT_ABSENT;
	case HOST_FAULT_NO_RDMA_DEVICE:
		return FAULT_NO_DEVICE;
	case HOST_FAULT_NO_ADDRESS:
		return FAULT_NO_ADDRESS;
	case HOST_FAULT_DOWN:
		return FAULT_PORT_DOWN;
	case HOST_FAULT_IWARP:
		return FAULT_IWARP;
	case HOST_FAULT_NO_NODE:
		return FAULT_NO_DEVICE_FILE;
	case HOST_FAULT_NO_PERMISSION:
		return FAULT_PERMISSION;
	case HOST_FAULT_SYSTEM:
		break;
	}
	return FAULT_SYSTEM;
}

enum fault_kind fault_of_refusal(const struct message *refusal)
{
	switch (refusal->refusal) {
	case REFUSAL_UNKNOWN_NAME:
		return FAULT_UNKNOWN_NAME;
	case REFUSAL_UNREADABLE_CONF:
		return FAULT_UNREADABLE_CONF;
	case REFUSAL_MALFORMED_LINE:
		return FAULT_MALFORMED_LINE;
	case REFUSAL_NOT_OFFERED:
		return FAULT_NOT_OFFERED;
	case REFUSAL_VERSION:
		return FAULT_VERSION;
	case REFUSAL_THREAD_SAFETY:
		return FAULT_THREAD_SAFETY;
	case REFUSAL_LIBRARY:
		return FAULT_LIBRARY;
	case REFUSAL_HOST:
		break;
	}
	return fault_of_host(refusal->host_fault);
}

const char *fault_title(enum fault_kind kind)
{
	return kinds[kind].title;
}

struct naming {
	const struct registry *registry;
	struct message *advice;
};

static bool name_if_bare(const struct host_port *port, void *context)
{
	const struct naming *naming = context;

	if (!site_interface_on(naming->registry, port))
		message_append(naming->advice, " %s port %u has no interface.", port->device,
			       port->number);
	return true;
}

static void name_interfaces(const struct registry *registry, struct message *advice)
{
	const struct host_view *view = &registry->view;
	size_t count = 0;

	message_append(advice, " This host has");
	for (size_t i = 0; i < view->count && count <= MAX_INTERFACES_NAMED; i++) {
		const struct host_interface *interface = &view->interfaces[i];

		if (!host_view_is_primary(view, i))
			continue;
		if (count == MAX_INTERFACES_NAMED)
			message_append(advice, " and more");
		else if (*interface->device)
			message_append(advice, "%s %s (%s port %u)", count ? "," : "",
				       interface->name, interface->device, interface->port);
		else
			message_append(advice, "%s %s", count ? "," : "", interface->name);
		count++;
	}
	message_append(advice, ".");
	sysfs_visit_ports(view->sysfs, name_if_bare, &(struct naming){ registry, advice });
}

struct message fault_advice(const struct registry *registry, const char *name, enum fault_kind kind)
{
	struct message advice = { 0 }, near = { 0 };

	if (kind == FAULT_NONE)
		return advice;
	if (kind == FAULT_UNKNOWN_NAME && name)
		site_near_names(registry, name, &near);
	if (*near.text)
		message_append(&advice, "Did you mean %s? ", near.text);
	message_append(&advice, "%s", kinds[kind].advice);
	if (kind == FAULT_ABSENT || kind == FAULT_NO_DEVICE)
		name_interfaces(registry, &advice);
	return advice;
}

void fault_put(json_object *parent, const struct fault *fault, const char *advice)
{
	if (fault->kind == FAULT_NONE) {
		put(parent, "fault", NULL);
		return;
	}
	json_object *object = put_object(parent, "fault");

	put_text(object, "kind", kinds[fault->kind].key);
	put_text(object, "cause", fault->cause);
	put_text(object, "advice", advice);
}
