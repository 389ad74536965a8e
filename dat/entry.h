/* An adapter name and how to open it: a line of dat.conf, or what discovery found. */
#ifndef DAT_ENTRY_H
#define DAT_ENTRY_H

#include <dat2/udat.h>
#include <stdbool.h>
#include <stddef.h>

struct entry {
	DAT_PROVIDER_INFO info;
	const char *library;
	const char *instance_data;
	const char *stands_in_for; /* a constant: the handshake that it should speak, or NULL */
	const char *path;          /* of its file, which a copy shares; NULL if discovered */
	unsigned int line;         /* 0 if discovered */
	bool for_kernel;
	bool nondefault;
	bool is_borrowed; /* `info` says 1.2, but the provider is to be started as 2.own_minor */
	DAT_UINT32 own_minor;
};

/* A malformed line of dat.conf. */
struct skipped_line {
	const char *path;
	unsigned int line;
	char name[DAT_NAME_MAX_LENGTH]; /* its first field; empty if it has none */
	char cause[256];
};

struct entry_list {
	struct entry *entries;
	size_t count;
	size_t capacity;
	struct skipped_line *skipped;
	size_t skipped_count;
};

/* Appends a copy, strings included. False if memory is short. */
bool entry_list_add(struct entry_list *list, const struct entry *entry);
bool entry_list_add_skipped(struct entry_list *list, const struct skipped_line *line);

void entry_list_free(struct entry_list *list);

/* False for the entries that the registry ignores. */
bool entry_is_offered(const struct entry *entry);

/* Whether name, API version and thread safety are all equal. */
bool key_equals(const DAT_PROVIDER_INFO *one, const DAT_PROVIDER_INFO *other);

/* As key_equals, but also true if `offered` has a later minor version or adds thread safety. */
bool key_serves(const DAT_PROVIDER_INFO *offered, const DAT_PROVIDER_INFO *wanted);

#endif
