/* Tries an adapter in a process of its own, so that datinfo survives a crash or a hang. */
#ifndef TOOLS_DATINFO_PROBE_H
#define TOOLS_DATINFO_PROBE_H

#include "tools/datinfo/fault.h"
#include "tools/lib/identity.h"
#include "tools/lib/paths.h"
#include "util/sysfs.h"

enum probe_step {
	STEP_OPEN,
	STEP_PORT,
	STEP_REGISTER,
	STEP_CONNECT,
	STEP_TRANSFER,
	STEP_CLOSE,
	PROBE_STEPS
};

enum {
	PROBE_MAX_ATTRIBUTES = 64
};

/* What ucm has in place of an IP address. */
struct port_address {
	uint16_t lid;
	uint32_t qp_number; /* 0 if there is no such address */
	char gid[INET6_ADDRSTRLEN];
};

struct probe {
	enum probe_step step; /* the one that failed, or PROBE_STEPS */
	struct fault fault;
	const struct entry *entry; /* NULL for an unknown name */
	struct host_interface interface;
	char port_state[SYSFS_STATE_SIZE]; /* empty if it is not known */
	struct identity identity;          /* has the library and its version once it has opened */
	double seconds;

	/* Once it has opened. The pointers in these two lead nowhere. */
	DAT_IA_ATTR limits;
	DAT_PROVIDER_ATTR provider;
	struct port_address port_address;
	size_t attribute_count;
	struct {
		char name[64], value[128];
	} attributes[PROBE_MAX_ATTRIBUTES];

	struct paths paths; /* of its connection to itself */
};

/* Takes the steps up to `last`. Valid until the next call. */
const struct probe *probe_adapter(const struct registry *registry, const char *name,
				  enum probe_step last);

/* "register memory" */
const char *probe_step_name(enum probe_step step);

/* Its IPv4 address or its port address, or empty. */
struct message probe_address(const struct probe *probe);

/* Adds the adapter's members to an object, with its attributes under -v. */
void probe_put(json_object *object, const struct registry *registry, const char *name,
	       const struct probe *probe);

/* Prints the attributes that probe_put added, if any. */
void probe_print_attributes(json_object *object);

#endif
