/* What this host has: interfaces, their addresses and their RDMA devices. Needs only libc. */
#ifndef UTIL_HOST_H
#define UTIL_HOST_H

#include <net/if.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>

#define HOST_DEVICE_NAME_SIZE 64

struct host_interface {
	char name[IF_NAMESIZE];
	char device[HOST_DEVICE_NAME_SIZE]; /* the RDMA device; empty if there is none */
	unsigned int port;                  /* of that device, from 1 */
	struct in_addr address;             /* 0 if there is none */
	struct in_addr netmask;
	unsigned int index; /* an alias has that of its interface; 0 if unknown */
	bool up;
	bool has_link;
	bool uses_arp; /* unlike loopback, a dummy or a tunnel */
};

/* A port of an RDMA device, which is all that scm and ucm need. */
struct host_port {
	char device[HOST_DEVICE_NAME_SIZE];
	unsigned int number; /* from 1 */
};

enum host_need {
	HOST_NEED_ADDRESS,
	HOST_NEED_RDMA
};

enum host_fault_kind {
	HOST_FAULT_SYSTEM,         /* the interfaces could not be listed */
	HOST_FAULT_EMPTY,          /* the instance data names nothing */
	HOST_FAULT_ABSENT,         /* no such interface, address, host name or device */
	HOST_FAULT_NO_PORT,        /* the device has no such port, or no interface on it */
	HOST_FAULT_NO_RDMA_DEVICE, /* the interface has no RDMA device */
	HOST_FAULT_NO_ADDRESS,     /* the interface has no IPv4 address */
	HOST_FAULT_DOWN,           /* the interface is down, or the port is not active */
	HOST_FAULT_IWARP,          /* the device can make connections only through rdma_cm */
	HOST_FAULT_NO_NODE,        /* a file under /dev/infiniband is missing */
	HOST_FAULT_NO_PERMISSION,  /* or may not be opened */
};

struct host_fault {
	enum host_fault_kind kind;
	char text[256]; /* the cause in words, to follow "cannot open NAME: " */
};

/* Finds the interface that a dat.conf line's instance data names. Asks no name server. */
bool host_resolve(const char *instance_data, enum host_need need, struct host_interface *found,
		  struct host_fault *fault);

/* host_resolve for opening the adapter `name`. Returns 0, or logs the fault and gives an errno. */
int host_resolve_adapter(const char *name, const char *instance_data, enum host_need need,
			 struct host_interface *found);

/*
 * Call after scm or ucm has failed to open "DEVICE PORT". True if the registry is going to say why,
 * and the provider should log nothing: sysfs shows no such device or port, an iWARP device or, with
 * `must_be_active`, a port that is not active.
 */
bool host_registry_explains_port(const char *instance_data, bool must_be_active);

/* If true, the two functions above leave it to the registry to log the host's faults. Per thread.
 */
void host_leave_faults_to_registry(bool leave);

#endif
