/*
 * The static registry: which entry a name leads to on this host, or why none does. It starts no
 * provider, so datinfo links it too and reports the same causes in the same words.
 */
#ifndef DAT_REGISTRY_H
#define DAT_REGISTRY_H

#include "dat/conf_view.h"
#include "util/resolve.h"

#define MESSAGE_SIZE 1024

/* The entries that one call can see. Everything after `is_scanned` is set by registry_scan. */
struct registry {
	const struct conf_view *conf;
	DAT_UINT32 major; /* of the API whose structures the program uses */
	bool is_scanned;
	struct host_view view;
	int error; /* why the host could not be scanned, or 0 */
	struct entry_list discovered;
};

enum refusal {
	REFUSAL_UNKNOWN_NAME,
	REFUSAL_UNREADABLE_CONF,
	REFUSAL_MALFORMED_LINE,
	REFUSAL_NOT_OFFERED,
	REFUSAL_VERSION,
	REFUSAL_THREAD_SAFETY,
	REFUSAL_HOST,
	REFUSAL_LIBRARY,
};

/* Why a name does not open. */
struct message {
	char text[MESSAGE_SIZE];
	enum refusal refusal;
	enum host_fault_kind host_fault; /* for REFUSAL_HOST */
};

/* Loads an entry's library, or says why it cannot. */
struct loader {
	bool (*load)(const struct entry *entry, void *context, char *cause, size_t cause_size);
	void *context;
};

/* Takes the load lock and reads dat.conf. False if memory is short. Always call registry_end. */
bool registry_begin(struct registry *registry, DAT_UINT32 major);
void registry_end(struct registry *registry);

/* Discovers the host's adapters, once. `name` is the one to open, or NULL. False as above. */
bool registry_scan(struct registry *registry, const char *name);

/*
 * Offers the loader each entry that serves `wanted`, until it loads one. `cause` starts empty.
 * The host is scanned only if the name is not in dat.conf, or to explain a failure.
 */
DAT_RETURN registry_choose(struct registry *registry, const DAT_PROVIDER_INFO *wanted,
			   const struct loader *loader, struct message *cause);

/* The entry as it is loaded: the rdma_cm provider stands in for an mcm that is not installed. */
struct entry registry_effective(const struct entry *listed);

/*
 * Whether the scan shows why the entry's provider would refuse its instance data. This explains
 * a failed open; it never prevents one. It knows only our own providers.
 */
bool registry_finds_fault(const struct registry *registry, const struct entry *entry,
			  struct host_fault *fault);

/* A prediction, made without opening the entry. So only our own providers can pass. */
bool registry_would_work(const struct registry *registry, const struct entry *listed);

/* Lists the names that would work in place of one that failed. `names` starts empty. */
void registry_suggest(const struct registry *registry, const char *failed, struct message *names);

/* Whether dat_registry_list_providers shows this entry of the list. */
bool registry_is_listed(const struct entry_list *list, const struct entry *entry);

__attribute__((format(printf, 2, 3))) void message_append(struct message *message,
							  const char *format, ...);

#endif
