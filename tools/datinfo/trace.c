/* datinfo --trace, and its checks. The table is the one that the providers are built with. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/datinfo/record.h"

#define NOT_JOINED "the history does not join up: "

enum {
	MAX_PROBLEMS_SHOWN = 200
};

/* The texts are constants, so their addresses tell them apart. */
struct ending {
	const char *cause, *event;
	size_t active, passive;
};

static size_t problem_count, ending_count;
static struct ending *endings;

void trace_problem(const struct record *where, const char *format, ...)
{
	char message[MESSAGE_SIZE];
	va_list arguments;

	if (++problem_count > MAX_PROBLEMS_SHOWN)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	remark("%s:%zu: %s", where->path, where->line, message);
	json_object *problem = put_object(json_object_object_get(document, "problems"), NULL);

	put_text(problem, "file", where->path);
	put_number(problem, "line", where->line);
	put_text(problem, "message", message);
}

static void check_event(const struct record *record, DAT_EVENT_NUMBER number)
{
	const char *due = number ? ep_event_name(number) : "none";
	const char *given = record->event ? record->event : "none";

	if (strcmp(due, given) != 0)
		trace_problem(record, "illegal transition: the event of \"%s\" here is %s, not %s",
			      record_cause(record), due, given);
}

static void check_transition(const struct record *record)
{
	const struct ep_rule *rule = ep_rule(record->old_state, record->input);

	if (!record->endpoint)
		check_event(record, trace_request_event(record->request_step));
	else if (!rule->allowed)
		trace_problem(record, "illegal transition: the state table forbids \"%s\" in %s",
			      record_cause(record), ep_state_name(record->old_state));
	else if (rule->next != record->new_state)
		trace_problem(record, "illegal transition: \"%s\" in %s leads to %s, not %s",
			      record_cause(record), ep_state_name(record->old_state),
			      ep_state_name(rule->next), ep_state_name(record->new_state));
	else
		check_event(record, rule->event);
}

/* The record before this one, if it is of the same session. */
static const struct record *before(const struct records *records, size_t index)
{
	const struct record *record = &records->all[index];

	return index && record[-1].session == record->session ? &record[-1] : NULL;
}

static void check_numbering(const struct record *record, const struct record *previous)
{
	uint64_t due = previous ? previous->number + 1 : 1;

	if (previous && record->number == previous->number)
		trace_problem(record, NOT_JOINED "record %ju of this session is also at %s:%zu",
			      (uintmax_t)record->number, previous->path, previous->line);
	else if (record->number != due)
		trace_problem(record,
			      NOT_JOINED
			      "this is record %ju of its session, and record %ju is missing",
			      (uintmax_t)record->number, (uintmax_t)due);
}

static bool has_connection(DAT_EP_STATE state)
{
	return ep_rule(state, EP_CLOSE_ADAPTER)->allowed;
}

static void check_endpoint(const struct record *record, const struct record *previous)
{
	if (previous && previous->endpoint != record->endpoint)
		previous = NULL;
	if (!previous && record->old_state != DAT_EP_STATE_UNCONNECTED)
		trace_problem(record, NOT_JOINED "endpoint %ju begins in %s, not UNCONNECTED",
			      (uintmax_t)record->endpoint, ep_state_name(record->old_state));
	else if (previous && previous->new_state != record->old_state)
		trace_problem(record, NOT_JOINED "endpoint %ju is in %s, but %s:%zu left it in %s",
			      (uintmax_t)record->endpoint, ep_state_name(record->old_state),
			      previous->path, previous->line, ep_state_name(previous->new_state));
	else if (previous && has_connection(record->old_state) &&
		 previous->connection != record->connection)
		trace_problem(record, NOT_JOINED "endpoint %ju changes its connection in %s",
			      (uintmax_t)record->endpoint, ep_state_name(record->old_state));
	else if (!record->connection && has_connection(record->new_state))
		trace_problem(record, NOT_JOINED "endpoint %ju enters %s with no connection",
			      (uintmax_t)record->endpoint, ep_state_name(record->new_state));
}

static bool begins_connection(const struct record *record)
{
	return record->endpoint ? record->input == EP_CONNECT
				: record->request_step == TRACE_ARRIVED;
}

static bool answers_request(const struct record *record)
{
	if (record->endpoint)
		return record->input == EP_ACCEPT || record->input == EP_ACCEPT_OWN;
	return record->request_step == TRACE_REJECTED || record->request_step == TRACE_TURNED_AWAY;
}

/* A connection begins once, and its request is answered once. `answer` is the answer so far. */
static void check_connection(const struct record *record, const struct record *previous,
			     const struct record **answer)
{
	bool is_first = !previous || previous->connection != record->connection;
	bool is_turned_away = !record->endpoint && record->request_step == TRACE_TURNED_AWAY;

	if (is_first)
		*answer = NULL;
	if (is_first != begins_connection(record) && !is_turned_away)
		trace_problem(record, NOT_JOINED "connection %ju %s with \"%s\"",
			      (uintmax_t)record->connection, is_first ? "begins" : "begins again",
			      record_cause(record));
	else if (is_first ? record->is_active != (record->endpoint != 0)
			  : record->is_active != previous->is_active)
		trace_problem(record, NOT_JOINED "\"%s\" is on the wrong side of connection %ju",
			      record_cause(record), (uintmax_t)record->connection);
	else if (*answer && (answers_request(record) || !record->endpoint))
		trace_problem(record, NOT_JOINED "\"%s\" is for a request that %s:%zu has answered",
			      record_cause(record), (*answer)->path, (*answer)->line);
	if (answers_request(record))
		*answer = record;
}

static void check_histories(struct records *records)
{
	const struct record *answer = NULL;

	records_sort(records, offsetof(struct record, number));
	for (size_t i = 0; i < records->count; i++)
		check_numbering(&records->all[i], before(records, i));
	records_sort(records, offsetof(struct record, endpoint));
	for (size_t i = 0; i < records->count; i++)
		if (records->all[i].endpoint)
			check_endpoint(&records->all[i], before(records, i));
	records_sort(records, offsetof(struct record, connection));
	for (size_t i = 0; i < records->count; i++)
		if (records->all[i].connection)
			check_connection(&records->all[i], before(records, i), &answer);
}

void trace_count_ending(const struct record *last, bool is_active)
{
	struct ending ending = { last ? record_cause(last) : NULL, last ? last->event : NULL, 0,
				 0 };
	size_t i = 0;

	while (i < ending_count &&
	       (endings[i].cause != ending.cause || endings[i].event != ending.event))
		i++;
	if (i == ending_count) {
		endings = allocated(realloc(endings, ++ending_count * sizeof(*endings)));
		endings[i] = ending;
	}
	endings[i].active += is_active;
	endings[i].passive += !is_active;
}

/* The commonest come first. */
static int compare_endings(const void *first, const void *second)
{
	const struct ending *one = first, *other = second;
	int order = compare_numbers(other->active + other->passive, one->active + one->passive);

	return order ? order
		     : strcmp(one->cause ? one->cause : "", other->cause ? other->cause : "");
}

static void show_endings(void)
{
	static const struct column columns[] = {
		{ "ENDING", "cause" },
		{ "EVENT", "event" },
		{ "ACTIVE", "active" },
		{ "PASSIVE", "passive" },
		{ 0 },
	};
	json_object *rows = put_array(document, "endings");

	if (!ending_count)
		return;
	qsort(endings, ending_count, sizeof(*endings), compare_endings);
	for (size_t i = 0; i < ending_count; i++) {
		json_object *row = put_object(rows, NULL);

		put_text(row, "cause",
			 endings[i].cause || output_is_json ? endings[i].cause : "none recorded");
		put_text(row, "event", endings[i].event);
		put_number(row, "active", endings[i].active);
		put_number(row, "passive", endings[i].passive);
	}
	print("%s", "");
	print_table(rows, columns);
	free(endings);
	endings = NULL;
	ending_count = 0;
}

static enum exit_status judge(struct records *records)
{
	bool is_whole = !problem_count;

	for (size_t i = 0; i < records->count; i++)
		check_transition(&records->all[i]);
	/* A bad record leaves a gap, whose knock-on errors would hide the real one. */
	if (is_whole)
		check_histories(records);
	if (is_whole && !records->count)
		print("There are no records: no connection was attempted.");
	struct timeline_totals totals = timelines_show(records);
	json_object *object = put_object(document, "totals");

	put_number(object, "records", records->count);
	put_number(object, "connections", totals.connections);
	put_number(object, "with_both_ends", totals.with_both_ends);
	put_number(object, "problems", problem_count);
	if (problem_count > MAX_PROBLEMS_SHOWN)
		remark("%zu more problems are not shown", problem_count - MAX_PROBLEMS_SHOWN);
	print("Records: %zu. Connections: %zu, with both ends: %zu. Problems: %zu.", records->count,
	      totals.connections, totals.with_both_ends, problem_count);
	show_endings();
	return problem_count ? STATUS_FAILED : STATUS_PASSED;
}

enum exit_status read_traces(const char *const *paths)
{
	struct records records = { 0 };

	problem_count = 0;
	put_array(document, "problems");
	while (*paths && records_read(&records, *paths))
		paths++;
	enum exit_status status = *paths ? refuse(STATUS_CANNOT_START, "cannot read %s: %m", *paths)
					 : judge(&records);

	records_free(&records);
	return status;
}
