#include "tools/datinfo/process/answer.h"

#include <dat2/udat.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define LARGEST_NUMBER (INT64_C(1) << 53)

enum {
	MOST_LINES = 1000000,
	MOST_WAITERS = 64,
	JSON_DEPTH = 4,
};

/* The keys of each type, in the order that the document has them. */
struct kind {
	const char *record, *list;
	const char *const *texts, *const *numbers, *const *flags;
	bool has_waiters;
};

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const struct kind adapter_kind = {
	.texts = KEYS("name", "device", "address"),
	.numbers = KEYS("endpoint_count", "listener_count", "window_count"),
	.flags = KEYS("has_failed"),
};

static const struct kind waiter_kind = { .numbers = KEYS("thread", "waited_ms") };

static const struct kind kinds[] = {
	{ "listener", "listeners", .texts = KEYS("kind"),
	  .numbers = KEYS("number", "port", "evd") },
	{ "request", "connection_requests", .texts = KEYS("peer"),
	  .numbers = KEYS("number", "peer_port", "port", "evd", "age_ms") },
	{ "endpoint", "endpoints",
	  .texts = KEYS("state", "peer", "path", "oldest_request", "connect_stage",
			"connect_stage_reason"),
	  .numbers = KEYS("number", "peer_port", "local_port", "request_evd", "receive_evd",
			  "connect_evd", "srq", "requests", "request_depth", "receives",
			  "receive_depth", "state_ms", "connecting_ms", "still_ms",
			  "oldest_request_bytes", "oldest_request_still_ms", "peer_send_waiting_ms",
			  "retransmissions"),
	  .flags = KEYS("datagram", "still_is_exact", "send_waits_for_receive",
			"peer_send_waits_for_receive") },
	{ "srq", "srqs", .numbers = KEYS("number", "receives", "depth") },
	{ "evd", "evds",
	  .numbers = KEYS("number", "flags", "length", "cno", "events", "messages", "failures",
			  "connection_requests", "endings", "still_ms", "no_call_ms", "threshold"),
	  .flags = KEYS("refuses_requests"), .has_waiters = true },
	{ "cno", "cnos", .numbers = KEYS("number", "waiter_count"),
	  .flags = KEYS("has_descriptor", "has_agent"), .has_waiters = true },
	{ "region", "regions", .numbers = KEYS("number", "bytes"),
	  .flags = KEYS("remote_read", "remote_write") },
};

#define KINDS (sizeof(kinds) / sizeof(*kinds))

uint64_t number_in(json_object *row, const char *key)
{
	return (uint64_t)json_object_get_int64(json_object_object_get(row, key));
}

const char *text_in(json_object *row, const char *key)
{
	return has(row, key) ? json_object_get_string(json_object_object_get(row, key)) : "-";
}

bool flag_in(json_object *row, const char *key)
{
	return json_object_get_boolean(json_object_object_get(row, key));
}

size_t count_in(json_object *parent, const char *key)
{
	json_object *rows = json_object_object_get(parent, key);

	return json_object_is_type(rows, json_type_array) ? json_object_array_length(rows) : 0;
}

static bool is_good(json_object *value, json_type type)
{
	if (!json_object_is_type(value, type))
		return !value;
	if (type == json_type_string)
		return json_object_get_string_len(value) < DAT_NAME_MAX_LENGTH;
	return json_object_get_int64(value) >= 0 && json_object_get_int64(value) <= LARGEST_NUMBER;
}

static bool copy_members(json_object *to, json_object *from, const char *const *keys,
			 json_type type)
{
	for (; keys && *keys; keys++) {
		json_object *value = json_object_object_get(from, *keys);

		if (!is_good(value, type))
			return false;
		if (value && type == json_type_string)
			put_text(to, *keys, json_object_get_string(value));
		else /* a process may have a million objects, so they share their keys */
			json_object_object_add_ex(to, *keys, json_object_get(value),
						  JSON_C_OBJECT_KEY_IS_CONSTANT);
	}
	return true;
}

static bool copy_row(json_object *to, json_object *from, const struct kind *kind)
{
	return json_object_is_type(from, json_type_object) &&
	       copy_members(to, from, kind->numbers, json_type_int) &&
	       copy_members(to, from, kind->texts, json_type_string) &&
	       copy_members(to, from, kind->flags, json_type_boolean);
}

static bool copy_waiters(json_object *to, json_object *from)
{
	json_object *waiters = put_array(to, "waiters");

	for (size_t i = 0; i < MIN(count_in(from, "waiters"), MOST_WAITERS); i++)
		if (!copy_row(put_object(waiters, NULL), row_in(from, "waiters", i), &waiter_kind))
			return false;
	return true;
}

static const char *handshake_of(const char *provider)
{
	static const char *const names[][2] = {
		{ "CMA", "rdma_cm" }, { "SCM", "scm" }, { "UCM", "ucm" }, { "TCP", "tcp" }
	};

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		if (!strcmp(provider, names[i][0]))
			return names[i][1];
	return NULL;
}

static enum answer_state take_heading(struct answer *answer, json_object *line)
{
	if (!strcmp(text_in(line, "record"), "refused"))
		return ANSWER_REFUSED;
	if (strcmp(text_in(line, "record"), "adapter") != 0)
		return ANSWER_GARBLED;
	if (number_in(line, "version") != INSPECTION_VERSION)
		return ANSWER_TOO_NEW;
	answer->adapter = allocated(json_object_new_object());
	if (!copy_row(answer->adapter, line, &adapter_kind))
		return ANSWER_GARBLED;
	put_text(answer->adapter, "handshake", handshake_of(text_in(line, "provider")));
	for (size_t i = 0; answer->extent == ANSWER_WHOLE && i < KINDS; i++)
		put_array(answer->adapter, kinds[i].list);
	return answer->extent == ANSWER_HEADING ? ANSWER_COMPLETE : ANSWER_UNFINISHED;
}

static enum answer_state take_object(struct answer *answer, json_object *line)
{
	for (const struct kind *kind = kinds; kind < kinds + KINDS; kind++) {
		if (strcmp(text_in(line, "record"), kind->record) != 0)
			continue;
		json_object *row =
			put_object(json_object_object_get(answer->adapter, kind->list), NULL);

		if (!copy_row(row, line, kind) || (kind->has_waiters && !copy_waiters(row, line)))
			return ANSWER_GARBLED;
	}
	return ANSWER_UNFINISHED;
}

static enum answer_state take_line(struct answer *answer)
{
	static const char end[] = "{\"record\":\"end\"}\n";

	if (++answer->lines > MOST_LINES)
		return ANSWER_TOO_LONG;
	if (answer->adapter && answer->length == strlen(end) &&
	    !memcmp(answer->line, end, answer->length))
		return ANSWER_COMPLETE;
	if (answer->adapter && answer->extent == ANSWER_SKIMMED)
		return ANSWER_UNFINISHED;
	json_tokener *tokener = allocated(json_tokener_new_ex(JSON_DEPTH));
	json_object *line = json_tokener_parse_ex(tokener, answer->line, (int)answer->length);
	enum answer_state state = ANSWER_GARBLED;

	if (json_object_is_type(line, json_type_object))
		state = answer->adapter ? take_object(answer, line) : take_heading(answer, line);
	json_object_put(line);
	json_tokener_free(tokener);
	return state;
}

void answer_feed(struct answer *answer, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size && answer->state == ANSWER_UNFINISHED; i++) {
		answer->line[answer->length++] = bytes[i];
		if (bytes[i] == '\n') {
			answer->state = take_line(answer);
			answer->length = 0;
		} else if (answer->length == sizeof(answer->line)) {
			answer->state = ANSWER_GARBLED;
		}
	}
}
