/* Nothing is freed after a failure, as the process then ends. */
#include "tools/datinfo/steps.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "dat/library.h"
#include "dat/v1/hook.h"
#include "dat/v1/names.h"
#include "tools/datinfo/site.h"
#include "tools/lib/objects.h"
#include "tools/lib/options.h"
#include "tools/lib/pattern.h"
#include "tools/lib/wait.h"
#include "util/node.h"
#include "util/sysfs.h"

#define LOG_PREFIX "dapl-ng: "

enum {
	QUEUE_LENGTH = 8,
	MESSAGE_BYTES = 256,
	/*
	 * The alarm outlasts a step's three waits, since a wait's timeout gives a better message.
	 */
	WAITS_PER_STEP = 3,
};

struct trial {
	const struct registry *registry;
	struct probe *probe;
	DAT_PROVIDER_INFO key;
	struct adapter adapter;
	struct objects objects;
	struct buffer buffer;
	struct evds evds;
	DAT_EP_HANDLE client, server;
};

static const struct waiter blocking;

static bool forget_output(void)
{
	return fflush(stdout) == 0 && ftruncate(STDERR_FILENO, 0) == 0;
}

/* Records a fault. Its cause is the first line that our libraries logged in this step. */
static bool blame(struct trial *trial, enum fault_kind kind)
{
	const struct failure *failure = report_failure();
	char output[4 * MESSAGE_SIZE];
	ssize_t length = fflush(stdout) ? 0 : pread(STDERR_FILENO, output, sizeof(output) - 1, 0);

	output[length > 0 ? length : 0] = '\0';
	char *line = strstr(output, LOG_PREFIX);

	if (line) {
		line += strlen(LOG_PREFIX);
		fault_set(&trial->probe->fault, kind, "%.*s", (int)strcspn(line, "\n"), line);
	} else {
		fault_set(&trial->probe->fault, kind, "%s", failure ? failure->message : output);
	}
	return false;
}

static bool uses_device(const struct probe *probe)
{
	return *probe->interface.device && probe->entry && site_needs_device(probe->entry);
}

/* A name may have several lines, and the first whose library loads is the one. */
static bool load(const struct entry *entry, void *context, char *cause, size_t cause_size)
{
	const struct trial *trial = context;
	const struct entry_list *conf = &trial->registry->conf->list;
	struct host_fault fault;

	if (registry_finds_fault(trial->registry, entry, &fault) ||
	    !library_open(entry->library, cause, cause_size))
		return false;
	for (size_t i = 0; i < conf->count; i++)
		if (conf->entries[i].path == entry->path && conf->entries[i].line == entry->line)
			trial->probe->entry = &conf->entries[i];
	if (trial->probe->entry)
		site_interface(trial->registry, trial->probe->entry, &trial->probe->interface);
	return true;
}

static void keep_attributes(struct probe *probe, const struct adapter *adapter)
{
	const char *state = adapter_attribute(adapter, "DAT_IB_PORT_STATUS");
	size_t count = 0;

	probe->limits = adapter->limits;
	probe->provider = adapter->provider;
	for (; (DAT_COUNT)count < adapter->provider.num_provider_specific_attr &&
	       count < PROBE_MAX_ATTRIBUTES;
	     count++) {
		const DAT_NAMED_ATTR *given = &adapter->provider.provider_specific_attr[count];

		snprintf(probe->attributes[count].name, sizeof(probe->attributes->name), "%s",
			 given->name);
		snprintf(probe->attributes[count].value, sizeof(probe->attributes->value), "%s",
			 given->value);
	}
	probe->attribute_count = count;
	/* The device's port state is more exact than the link's, unless it is just ACTIVE. */
	if (state && (!*probe->port_state || strcmp(state, "ACTIVE") != 0))
		snprintf(probe->port_state, sizeof(probe->port_state), "%s", state);
}

static bool blame_open(struct trial *trial, DAT_RETURN status)
{
	struct probe *probe = trial->probe;
	struct host_fault fault;

	if (uses_device(probe) &&
	    (site_takes_port(probe->entry) ? node_explain_verbs(probe->interface.device, &fault)
					   : node_explain(probe->interface.device, &fault))) {
		fault_set(&probe->fault, fault_of_host(fault.kind), "%s", fault.text);
		return false;
	}
	call_succeeded("dat_ia_open", status);
	return blame(trial, DAT_GET_TYPE(status) == DAT_PRIVILEGES_VIOLATION ? FAULT_PERMISSION
									     : FAULT_PROVIDER);
}

/* Returns the registry's calls for the chosen API. The adapter takes 2.0 calls in either case. */
static struct v1_hook calls_for(const struct registry *registry)
{
	struct v1_hook hook;

	if (registry->major == V1_MAJOR &&
	    dat_extension_op(DAT_HANDLE_NULL, V1_HOOK_OPERATION, &hook) == DAT_SUCCESS)
		return hook;
	return (struct v1_hook){ dat_ia_openv, dat_registry_list_providers };
}

/* What can be known without opening it. */
static void note_port_state(struct trial *trial)
{
	struct probe *probe = trial->probe;
	struct host_port port = { .number = probe->interface.port };

	memcpy(port.device, probe->interface.device, sizeof(port.device));
	if (site_takes_port(probe->entry) && port.number)
		sysfs_port_state(trial->registry->view.sysfs, &port, probe->port_state);
	else if (*probe->interface.name && !probe->interface.has_link)
		strcpy(probe->port_state, "DOWN");
}

/* A port address has the shape of a sockaddr_in6. */
static void keep_address(struct trial *trial)
{
	const DAT_SOCK_ADDR *given = trial->adapter.limits.ia_address_ptr;
	struct port_address *address = &trial->probe->port_address;
	struct sockaddr_in6 shape;

	trial->probe->interface.address.s_addr = 0;
	if (given && given->sa_family == AF_INET) {
		trial->probe->interface.address = ((const struct sockaddr_in *)given)->sin_addr;
	} else if (given && given->sa_family == AF_INET6 && site_takes_port(trial->probe->entry)) {
		memcpy(&shape, given, sizeof(shape));
		address->lid = ntohs(shape.sin6_port);
		address->qp_number = ntohl(shape.sin6_flowinfo);
		inet_ntop(AF_INET6, &shape.sin6_addr, address->gid, sizeof(address->gid));
	}
}

/* Opens the adapter. We ask the registry only which line the open will use, or why it fails. */
static bool open_adapter(struct trial *trial)
{
	struct adapter *adapter = &trial->adapter;
	DAT_PROVIDER_INFO *key = &trial->key;
	struct probe *probe = trial->probe;
	struct registry registry = *trial->registry;
	struct message refusal = { 0 };
	DAT_RETURN foreseen =
		registry_choose(&registry, key, &(struct loader){ load, trial }, &refusal);

	note_port_state(trial);
	DAT_RETURN status = calls_for(trial->registry)
				    .ia_openv(key->ia_name, QUEUE_LENGTH, &adapter->async_evd,
					      &adapter->ia, key->dapl_version_major,
					      key->dapl_version_minor, key->is_thread_safe);

	if (status != DAT_SUCCESS && foreseen != DAT_SUCCESS) {
		fault_set(&probe->fault, fault_of_refusal(&refusal), "%s", refusal.text);
		return false;
	}
	if (status != DAT_SUCCESS)
		return blame_open(trial, status);
	if (!CALL(dat_ia_query, adapter->ia, NULL, DAT_IA_FIELD_ALL, &adapter->limits,
		  DAT_PROVIDER_FIELD_ALL, &adapter->provider))
		return blame(trial, FAULT_PROVIDER);
	keep_address(trial);
	keep_attributes(probe, adapter);
	memcpy(adapter->name, key->ia_name, sizeof(adapter->name));
	probe->identity = identity_of(adapter);
	return true;
}

static bool check_port(struct trial *trial)
{
	const char *reported = adapter_attribute(&trial->adapter, "DAT_IB_PORT_STATUS");
	struct probe *probe = trial->probe;

	if (!*probe->port_state || strcmp(probe->port_state, "ACTIVE") == 0)
		return true;
	if (uses_device(probe) && site_takes_port(probe->entry))
		fault_set(&probe->fault, FAULT_PORT_DOWN,
			  "port %u of RDMA device %s is %s, not ACTIVE", probe->interface.port,
			  probe->interface.device, probe->port_state);
	else if (uses_device(probe) && reported && strcmp(reported, "ACTIVE") != 0)
		fault_set(&probe->fault, FAULT_PORT_DOWN, "port %u of %s, under %s, is %s",
			  probe->interface.port, probe->interface.device, probe->interface.name,
			  probe->port_state);
	else if (*probe->interface.name)
		fault_set(&probe->fault, FAULT_PORT_DOWN,
			  "interface %s is up, but its link is down", probe->interface.name);
	else
		fault_set(&probe->fault, FAULT_PORT_DOWN, "its port is %s", probe->port_state);
	return false;
}

/* The kernel counts what the process has locked already, which for some devices is a few pages. */
static bool is_past_lock_limit(const struct probe *probe)
{
	const uint64_t already_locked = 1 << 20;
	struct rlimit limit;

	return uses_device(probe) && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
	       limit.rlim_cur < request.bytes + already_locked;
}

static bool register_memory(struct trial *trial)
{
	struct adapter *adapter = &trial->adapter;

	if (!CALL(dat_pz_create, adapter->ia, &adapter->pz))
		return blame(trial, FAULT_PROVIDER);
	return make_buffer(&trial->objects, request.bytes, DAT_MEM_PRIV_ALL_FLAG, &trial->buffer) ||
	       blame(trial, is_past_lock_limit(trial->probe) ? FAULT_LOCKED_MEMORY : FAULT_SYSTEM);
}

/* Requests share an EVD with the connections, so that a refusal is heard of at once. */
static bool make_endpoints(struct trial *trial)
{
	DAT_EP_ATTR attributes = ep_attributes(&trial->adapter, 1, 1, 1);
	struct objects *objects = &trial->objects;
	struct evds *evds = &trial->evds;

	return make_evd(objects, QUEUE_LENGTH, DAT_EVD_DTO_FLAG, NULL, &evds->receive) &&
	       make_evd(objects, QUEUE_LENGTH, DAT_EVD_DTO_FLAG, NULL, &evds->request) &&
	       make_evd(objects, QUEUE_LENGTH, DAT_EVD_CONNECTION_FLAG | DAT_EVD_CR_FLAG, NULL,
			&evds->connection) &&
	       make_ep(objects, evds, NULL, &attributes, &trial->client) &&
	       make_ep(objects, evds, NULL, &attributes, &trial->server);
}

static bool connect_to_itself(struct trial *trial)
{
	DAT_LMR_TRIPLET inbox = buffer_segment(&trial->buffer, MESSAGE_BYTES, MESSAGE_BYTES);
	const struct evds *evds = &trial->evds;
	DAT_CONN_QUAL port = 0;
	DAT_EVENT event;

	if (!make_endpoints(trial))
		return blame(trial, FAULT_PROVIDER);
	return (make_listeners(&trial->objects, evds->connection, 1, true, &port) &&
		CALL(dat_ep_post_recv, trial->server, 1, &inbox, cookie_of(0),
		     DAT_COMPLETION_DEFAULT_FLAG) &&
		CALL(dat_ep_connect, trial->client, trial->adapter.limits.ia_address_ptr, port,
		     DAT_TIMEOUT_INFINITE, 0, NULL, DAT_QOS_BEST_EFFORT,
		     DAT_CONNECT_DEFAULT_FLAG) &&
		wait_expected(&blocking, evds->connection, DAT_CONNECTION_REQUEST_EVENT,
			      "its own request", &event) &&
		CALL(dat_cr_accept, event.event_data.cr_arrival_event_data.cr_handle, trial->server,
		     0, NULL) &&
		wait_expected(&blocking, evds->connection, DAT_CONNECTION_EVENT_ESTABLISHED,
			      "the first end to connect", NULL) &&
		wait_expected(&blocking, evds->connection, DAT_CONNECTION_EVENT_ESTABLISHED,
			      "the second end to connect", NULL)) ||
	       blame(trial, FAULT_CONNECTION);
}

static bool send_message(struct trial *trial)
{
	DAT_LMR_TRIPLET outbox = buffer_segment(&trial->buffer, 0, MESSAGE_BYTES);
	uint8_t *bytes = trial->buffer.bytes;

	pattern_fill(bytes, 0, MESSAGE_BYTES, 1);
	return (CALL(dat_ep_post_send, trial->client, 1, &outbox, cookie_of(0),
		     DAT_COMPLETION_DEFAULT_FLAG) &&
		wait_completion(&blocking, trial->evds.request, "the send", NULL) &&
		wait_completion(&blocking, trial->evds.receive, "the receive", NULL) &&
		pattern_check("the message", bytes + MESSAGE_BYTES, 0, MESSAGE_BYTES, 1)) ||
	       blame(trial, FAULT_CONNECTION);
}

static bool close_adapter(struct trial *trial)
{
	return (CALL(dat_ep_disconnect, trial->client, DAT_CLOSE_GRACEFUL_FLAG) &&
		wait_event(&blocking, trial->evds.connection, "the first end to disconnect",
			   &(DAT_EVENT){ 0 }) &&
		wait_event(&blocking, trial->evds.connection, "the second end to disconnect",
			   &(DAT_EVENT){ 0 }) &&
		objects_free(&trial->objects) &&
		adapter_close(&trial->adapter, DAT_CLOSE_GRACEFUL_FLAG)) ||
	       blame(trial, FAULT_PROVIDER);
}

void steps_take(const struct registry *registry, const char *name, enum probe_step last,
		struct probe *probe)
{
	static bool (*const steps[PROBE_STEPS])(struct trial *) = {
		open_adapter,      check_port,   register_memory,
		connect_to_itself, send_message, close_adapter,
	};
	struct trial trial = { .registry = registry, .probe = probe, .key = request.key };

	trial.objects.adapter = &trial.adapter;
	snprintf(trial.key.ia_name, sizeof(trial.key.ia_name), "%s", name);
	/* Make libdat2 read dat.conf now, so that its warnings are not taken for a step's. */
	calls_for(registry).registry_list_providers(0, &(DAT_COUNT){ 0 }, NULL);
	for (; probe->step <= last; probe->step++) {
		alarm((unsigned int)(common_options.timeout *
				     (probe->step < STEP_CONNECT ? 1 : WAITS_PER_STEP)) +
		      1);
		if (!forget_output())
			fault_set(&probe->fault, FAULT_SYSTEM,
				  "cannot capture the provider's output: %m");
		if (probe->fault.kind != FAULT_NONE || !steps[probe->step](&trial))
			return;
	}
	probe->step = PROBE_STEPS;
}
