/*
 * Which entry a name leads to on this host, or why none does. It starts no provider, so datinfo
 * links it too and finds what libdat2 finds, in the same words.
 */
#ifndef DAT_SURVEY_H
#define DAT_SURVEY_H

#include "dat/entry.h"
#include "util/resolve.h"

#define MESSAGE_SIZE 1024

struct conf_file {
	bool readable;
	char *path; /* NULL if there is no file */
	struct entry_list list;
};

/* The host as one call sees it. */
struct survey {
	const struct conf_file *conf;
	struct host_view view;
	int error; /* why there is no view, or 0 */
	struct entry_list discovered;
	DAT_UINT32 major; /* of the API whose structures the program uses */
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

/* Takes an entry into use, or says why its library will not do. */
struct loader {
	bool (*load)(const struct entry *entry, void *context, char *cause, size_t cause_size);
	void *context;
};

/* Takes the load lock. False if memory is short. Either way, survey_end must follow. */
bool survey_begin(struct survey *survey);
void survey_end(struct survey *survey);

/* As survey_begin, for a DAT 1.2 program. `name` is the one to be opened, or NULL. */
bool survey_begin_v1(struct survey *survey, const char *name);

/* Gives the loader each entry that serves `wanted`, until it takes one. `cause` starts empty. */
DAT_RETURN survey_choose(const struct survey *survey, const DAT_PROVIDER_INFO *wanted,
			 const struct loader *loader, struct message *cause);

/* Logs the cause, and the names that would work instead. */
void survey_report(const struct survey *survey, const char *name, const struct message *cause);

/* Whether dat_registry_list_providers shows this entry of the list. */
bool survey_is_listed(const struct entry_list *list, const struct entry *entry);

__attribute__((format(printf, 2, 3))) void message_append(struct message *message,
							  const char *format, ...);

#endif
