/* The kinds of fault that datinfo tells apart, and what to do about each. */
#ifndef TOOLS_DATINFO_FAULT_H
#define TOOLS_DATINFO_FAULT_H

#include "tools/datinfo/datinfo.h"

enum fault_kind {
	FAULT_NONE,
	FAULT_UNKNOWN_NAME,
	FAULT_UNREADABLE_CONF,
	FAULT_MALFORMED_LINE,
	FAULT_NOT_OFFERED,
	FAULT_VERSION,
	FAULT_THREAD_SAFETY,
	FAULT_LIBRARY,
	FAULT_ABSENT,
	FAULT_NO_DEVICE,
	FAULT_IWARP,
	FAULT_NO_DEVICE_FILE,
	FAULT_PORT_DOWN,
	FAULT_NO_ADDRESS,
	FAULT_PERMISSION,
	FAULT_LOCKED_MEMORY,
	FAULT_PROVIDER,
	FAULT_CONNECTION,
	FAULT_CRASH,
	FAULT_HANG,
	FAULT_SYSTEM,
	FAULT_KINDS
};

struct fault {
	enum fault_kind kind;
	char cause[MESSAGE_SIZE];
};

void fault_set(struct fault *fault, enum fault_kind kind, const char *format, ...) PRINTF_LIKE(3);

enum fault_kind fault_of_host(enum host_fault_kind kind);
enum fault_kind fault_of_refusal(const struct message *refusal);

/* "port down" */
const char *fault_title(enum fault_kind kind);

/* What to do about a fault of the adapter `name`, which may be NULL. */
struct message fault_advice(const struct registry *registry, const char *name,
			    enum fault_kind kind);

/* Adds the member "fault". */
void fault_put(json_object *parent, const struct fault *fault, const char *advice);

#endif
