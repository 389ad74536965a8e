/* Reads trace files. Members that it does not know are left alone, as later versions may add some.
 */
#include "tools/datinfo/record.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "util/libc.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r"

enum {
	MAX_LINE_LENGTH = 8192,
	MAX_LINES = 5000000, /* in all the files, as is the next */
	MAX_GIB = 2,
	MAX_BAD_LINES = 100,
	SESSION_DIGITS = 16,
};

#define MAX_BYTES ((uint64_t)MAX_GIB << 30)
/* The largest integer that a double holds exactly. */
#define MAX_NUMBER (UINT64_C(1) << 53)

enum presence {
	REQUIRED,
	MAY_BE_NULL
};

struct reader {
	json_object *object;
	struct record *record;
};

static bool complain(const struct reader *reader, const char *key, const char *expected)
{
	json_object *value;

	if (json_object_object_get_ex(reader->object, key, &value))
		trace_problem(reader->record, "bad record: \"%s\" is %.64s, not %s", key,
			      json_object_to_json_string(value), expected);
	else
		trace_problem(reader->record, "bad record: it has no \"%s\"", key);
	return false;
}

static bool is_null(const struct reader *reader, const char *key)
{
	json_object *value;

	return json_object_object_get_ex(reader->object, key, &value) && !value;
}

/* Accepts "1.0" too, since tools that process JSON often rewrite integers that way. */
static bool is_whole(json_object *value, uint64_t most)
{
	double real = json_object_get_double(value);

	if (json_object_is_type(value, json_type_int))
		return real >= 0 && (uint64_t)json_object_get_int64(value) <= most;
	return json_object_is_type(value, json_type_double) && real >= 0 && real <= (double)most &&
	       real == (double)(uint64_t)real;
}

static bool read_number(const struct reader *reader, const char *key, enum presence presence,
			uint64_t most, uint64_t *number)
{
	json_object *value = json_object_object_get(reader->object, key);
	bool is_good = is_whole(value, most);

	*number = is_good ? (uint64_t)json_object_get_int64(value) : 0;
	return is_good || (presence == MAY_BE_NULL && is_null(reader, key)) ||
	       complain(reader, key, "a whole number in range");
}

/* Empty for anything that is not a string. */
static const char *text_at(const struct reader *reader, const char *key)
{
	json_object *value = json_object_object_get(reader->object, key);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

static bool read_text(const struct reader *reader, const char *key, enum presence presence,
		      char **copy)
{
	if (presence == MAY_BE_NULL && is_null(reader, key))
		return true;
	if (!*text_at(reader, key))
		return complain(reader, key, "text");
	*copy = allocated(strdup(text_at(reader, key)));
	return true;
}

/* ucm names a port, by LID, IPv4 address or GID, and then a queue pair: lid513/qp49. */
static bool is_address(const char *text)
{
	struct in_addr address;
	int end = 0;

	(void)sscanf(text, "%*[0-9a-fil.:]/qp%*[0-9]%n", &end);
	return (end && !text[end]) || inet_pton(AF_INET, text, &address) == 1;
}

static bool read_address(const struct reader *reader, const char *key, char **address)
{
	if (!is_null(reader, key) && !is_address(text_at(reader, key)))
		return complain(reader, key, "an IPv4 address or a port address");
	return read_text(reader, key, MAY_BE_NULL, address);
}

static bool read_version(const struct reader *reader)
{
	uint64_t version;

	if (!read_number(reader, "version", REQUIRED, MAX_NUMBER, &version))
		return false;
	if (version != TRACE_VERSION)
		trace_problem(
			reader->record,
			"bad record: it has format version %ju, and this datinfo reads version %d",
			(uintmax_t)version, TRACE_VERSION);
	return version == TRACE_VERSION;
}

static bool read_session(const struct reader *reader)
{
	const char *text = text_at(reader, "session");

	reader->record->session = strtoull(text, NULL, 16);
	return (strspn(text, "0123456789abcdef") == SESSION_DIGITS && !text[SESSION_DIGITS]) ||
	       complain(reader, "session", "16 hexadecimal digits");
}

static bool read_side(const struct reader *reader)
{
	const char *side = text_at(reader, "side");

	reader->record->is_active = strcmp(side, "active") == 0;
	return !reader->record->connection || reader->record->is_active ||
	       strcmp(side, "passive") == 0 || complain(reader, "side", "active or passive");
}

static bool read_state(const struct reader *reader, const char *key, DAT_EP_STATE *state)
{
	for (*state = 0; *state < EP_STATES; ++*state)
		if (ep_state_name(*state) &&
		    strcmp(ep_state_name(*state), text_at(reader, key)) == 0)
			return true;
	return complain(reader, key, "an endpoint's state");
}

static bool read_step(const struct reader *reader)
{
	const char *cause = text_at(reader, "cause");
	struct record *record = reader->record;

	if (!record->endpoint) {
		for (; record->request_step < TRACE_REQUEST_STEPS; record->request_step++)
			if (strcmp(record_cause(record), cause) == 0)
				return record->connection ||
				       complain(reader, "connection",
						"a number, as a request needs");
		return complain(reader, "cause", "something that befalls a request");
	}
	for (; record->input < EP_INPUTS; record->input++)
		if (strcmp(record_cause(record), cause) == 0)
			return read_state(reader, "old_state", &record->old_state) &&
			       read_state(reader, "new_state", &record->new_state);
	return complain(reader, "cause", "an input of the state table");
}

static bool is_event(const struct reader *reader, DAT_EVENT_NUMBER number)
{
	reader->record->event = ep_event_name(number);
	return reader->record->event &&
	       strcmp(reader->record->event, text_at(reader, "event")) == 0;
}

static bool read_event(const struct reader *reader)
{
	if (is_null(reader, "event") || is_event(reader, DAT_CONNECTION_REQUEST_EVENT))
		return true;
	for (int number = DAT_CONNECTION_EVENT_ESTABLISHED;
	     number <= DAT_CONNECTION_EVENT_UNREACHABLE; number++)
		if (is_event(reader, number))
			return true;
	return complain(reader, "event", "a connection event");
}

/* Most records have none, nor has any that an earlier provider wrote. */
static bool read_path(const struct reader *reader)
{
	return !json_object_object_get(reader->object, "path") ||
	       read_text(reader, "path", REQUIRED, &reader->record->connection_path);
}

static bool read_members(const struct reader *reader)
{
	struct record *record = reader->record;

	return read_version(reader) && read_session(reader) &&
	       read_number(reader, "time_us", REQUIRED, MAX_NUMBER, &record->time_us) &&
	       read_number(reader, "record", REQUIRED, MAX_NUMBER, &record->number) &&
	       read_number(reader, "pid", REQUIRED, INT32_MAX, &record->pid) &&
	       read_number(reader, "connection", MAY_BE_NULL, MAX_NUMBER, &record->connection) &&
	       read_number(reader, "endpoint", MAY_BE_NULL, MAX_NUMBER, &record->endpoint) &&
	       read_number(reader, "local_port", MAY_BE_NULL, UINT16_MAX, &record->local_port) &&
	       read_number(reader, "peer_port", MAY_BE_NULL, UINT16_MAX, &record->peer_port) &&
	       read_number(reader, "private_data_size", REQUIRED, UINT32_MAX,
			   &record->private_data_size) &&
	       read_address(reader, "local", &record->local) &&
	       read_address(reader, "peer", &record->peer) && read_side(reader) &&
	       read_step(reader) && read_event(reader) && read_path(reader) &&
	       read_text(reader, "adapter", REQUIRED, &record->adapter) &&
	       read_text(reader, "detail", MAY_BE_NULL, &record->detail);
}

static void free_texts(const struct record *record)
{
	free(record->local);
	free(record->peer);
	free(record->adapter);
	free(record->detail);
	free(record->connection_path);
}

static void append(struct records *records, struct record *record)
{
	if (records->count == records->capacity) {
		records->capacity = 2 * records->capacity + 1024;
		records->all =
			allocated(array_resize(records->all, records->capacity, sizeof(*record)));
	}
	record->order = records->count;
	records->all[records->count++] = *record;
}

static bool parse(struct records *records, json_tokener *tokener, const char *text, size_t length,
		  struct record record)
{
	json_tokener_reset(tokener);
	const struct reader reader = { json_tokener_parse_ex(tokener, text, (int)length), &record };
	enum json_tokener_error error = json_tokener_get_error(tokener);
	bool good = false;

	/* Short of memory, json-c stops where it is and reports no error. */
	if (error == json_tokener_success && (size_t)tokener->char_offset < length)
		allocated(NULL);
	if (error == json_tokener_continue)
		trace_problem(&record, "bad record: it is cut short");
	else if (error != json_tokener_success)
		trace_problem(&record, "bad record: it is not JSON: %s",
			      json_tokener_error_desc(error));
	else if (!json_object_is_type(reader.object, json_type_object))
		trace_problem(&record, "bad record: it is not a JSON object");
	else
		good = read_members(&reader);
	json_object_put(reader.object);
	if (good)
		append(records, &record);
	else
		free_texts(&record);
	return good;
}

/* Stops one byte past the limit. False at the end of the file. */
static bool next_line(FILE *file, char line[MAX_LINE_LENGTH + 2], size_t *length)
{
	int byte = 0;

	*length = 0;
	while (*length <= MAX_LINE_LENGTH && (byte = getc_unlocked(file)) != EOF && byte != '\n')
		line[(*length)++] = (char)byte;
	line[*length] = '\0';
	return *length || byte == '\n';
}

/* Whether to stop reading the file at this line. */
static bool is_past_limits(const struct records *records, const struct record *where,
			   const char *line, size_t length, size_t bad_lines)
{
	if (strlen(line) != length)
		trace_problem(
			where,
			"bad record: it holds a NUL byte, as UTF-16 or a compressed file would; the rest is not read");
	else if (length > MAX_LINE_LENGTH)
		trace_problem(where,
			      "bad record: longer than the limit of %d bytes; the rest is not read",
			      MAX_LINE_LENGTH);
	else if (bad_lines == MAX_BAD_LINES)
		trace_problem(where, "%d bad records so far; the rest is not read", MAX_BAD_LINES);
	else if (records->lines > MAX_LINES)
		trace_problem(where, "past the limit of %d lines in all; the rest is not read",
			      MAX_LINES);
	else if (records->bytes > MAX_BYTES)
		trace_problem(where, "past the limit of %d GiB in all; the rest is not read",
			      MAX_GIB);
	else
		return false;
	return true;
}

static void read_lines(struct records *records, FILE *file, const char *path)
{
	json_tokener *tokener = allocated(json_tokener_new());
	struct record where = { .path = path };
	char line[MAX_LINE_LENGTH + 2];
	size_t length, bad_lines = 0;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	while (next_line(file, line, &length)) {
		const char *text = line;

		where.line++;
		records->lines++;
		records->bytes += length + 1;
		if (is_past_limits(records, &where, line, length, bad_lines))
			break;
		if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
			text += strlen(BYTE_ORDER_MARK);
		if (text[strspn(text, BLANKS)] &&
		    !parse(records, tokener, text, strlen(text), where))
			bad_lines++;
	}
	json_tokener_free(tokener);
}

/* A pipe's size is found only by reading it. */
static bool is_too_large(const struct records *records, FILE *file)
{
	struct stat status;

	return fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
	       records->bytes + (uint64_t)status.st_size > MAX_BYTES;
}

bool records_read(struct records *records, const char *path)
{
	FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");

	if (!file)
		return false;
	if (is_too_large(records, file))
		trace_problem(&(struct record){ .path = path, .line = 1 },
			      "this file goes past the limit of %d GiB in all, and is not read",
			      MAX_GIB);
	else
		read_lines(records, file, path);
	int error = ferror(file) ? errno : 0;

	if (file != stdin)
		fclose(file);
	errno = error;
	return !error;
}

void records_free(struct records *records)
{
	for (size_t i = 0; i < records->count; i++)
		free_texts(&records->all[i]);
	free(records->all);
}

const char *record_cause(const struct record *record)
{
	return record->endpoint ? ep_input_name(record->input)
				: trace_request_step_name(record->request_step);
}

static int compare(const void *first, const void *second, void *offset)
{
	const struct record *one = first, *other = second;
	uint64_t keys[2];

	memcpy(&keys[0], (const char *)one + *(size_t *)offset, sizeof(*keys));
	memcpy(&keys[1], (const char *)other + *(size_t *)offset, sizeof(*keys));
	if (one->session != other->session)
		return compare_numbers(one->session, other->session);
	if (keys[0] != keys[1])
		return compare_numbers(keys[0], keys[1]);
	if (one->number != other->number)
		return compare_numbers(one->number, other->number);
	return compare_numbers(one->order, other->order);
}

void records_sort(struct records *records, size_t offset)
{
	if (records->count)
		qsort_r(records->all, records->count, sizeof(*records->all), compare, &offset);
}
