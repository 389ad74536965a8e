/* Finds the two ends of each connection by their addresses and ports, and merges their steps. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tools/datinfo/record.h"
#include "tools/lib/number.h"

enum {
	US_PER_MS = 1000,
	US_PER_S = 1000000,
};

struct place {
	const char *address; /* empty if it is not known */
	uint64_t port;
};

/* What one side recorded of a connection: records that follow each other in the array. */
struct end {
	const struct record *first, *last;
	struct place caller, called;
	bool ignores_caller_port;
};

struct connection {
	const struct end *active, *passive; /* one may be NULL */
};

struct connections {
	struct connection *all;
	size_t count;
};

/* Uses the last record's ports, since the first may be written before the caller has one. */
static struct end make_end(const struct record *first, const struct record *last)
{
	struct place local = { last->local ? last->local : "", last->local_port },
		     peer = { last->peer ? last->peer : "", last->peer_port };

	return (struct end){ first, last, first->is_active ? local : peer,
			     first->is_active ? peer : local, false };
}

static size_t find_ends(const struct records *records, struct end *ends)
{
	size_t count = 0;

	for (size_t i = 0, next; i < records->count; i = next) {
		const struct record *first = &records->all[i];

		next = i + 1;
		while (next < records->count && records->all[next].session == first->session &&
		       records->all[next].connection == first->connection)
			next++;
		if (first->connection)
			ends[count++] = make_end(first, &records->all[next - 1]);
	}
	return count;
}

static int compare_places(struct place one, struct place other)
{
	int order = strcmp(one.address, other.address);

	return order ? order : compare_numbers(one.port, other.port);
}

static struct place caller_key(const struct end *end)
{
	return (struct place){ end->caller.address,
			       end->ignores_caller_port ? 0 : end->caller.port };
}

static int compare_routes(const struct end *one, const struct end *other)
{
	int order = compare_places(caller_key(one), caller_key(other));

	return order ? order : compare_places(one->called, other->called);
}

/* By route, then the active ends before the passive, then by time. */
static int compare_ends(const void *first, const void *second)
{
	const struct end *one = first, *other = second;
	int order = compare_routes(one, other);

	if (!order)
		order = other->first->is_active - one->first->is_active;
	return order ? order : compare_numbers(one->first->time_us, other->first->time_us);
}

static uint64_t distance(const struct end *one, const struct end *other)
{
	return llabs((long long)one->first->time_us - (long long)other->first->time_us);
}

/*
 * Ports are reused, so one route can have several connections. We pair their ends in order, because
 * the hosts' clocks may differ. Times matter only if one side has more ends, to choose which stay
 * unpaired.
 */
static void pair_off(const struct end *active, size_t actives, const struct end *passive,
		     size_t passives, struct connections *connections)
{
	while (actives || passives) {
		struct connection connection = { actives ? active : NULL,
						 passives ? passive : NULL };

		if (passives && actives > passives &&
		    distance(active + 1, passive) < distance(active, passive))
			connection.passive = NULL;
		if (actives && passives > actives &&
		    distance(active, passive + 1) < distance(active, passive))
			connection.active = NULL;
		if (connection.active) {
			active++;
			actives--;
		}
		if (connection.passive) {
			passive++;
			passives--;
		}
		connections->all[connections->count++] = connection;
	}
}

static void join_ends(struct end *ends, size_t count, struct connections *connections)
{
	qsort(ends, count, sizeof(*ends), compare_ends);
	for (size_t i = 0, length; i < count; i += length) {
		size_t actives = 0;

		for (length = 0; i + length < count && !compare_routes(&ends[i], &ends[i + length]);
		     length++)
			actives += ends[i + length].first->is_active;
		pair_off(&ends[i], actives, &ends[i + actives], length - actives, connections);
	}
}

static const struct end *opener(const struct connection *connection)
{
	return connection->active ? connection->active : connection->passive;
}

static bool has_no_ending(const struct end *end)
{
	const struct record *last = end->last;

	return last->endpoint ? ep_rule(last->new_state, EP_CLOSE_ADAPTER)->allowed
			      : trace_request_event(last->request_step) != 0;
}

/*
 * On verbs a caller's port is chosen after its connect is recorded, so a caller that is still
 * waiting has none. Those pair off with the requests that are left over. `spare` takes them all.
 */
static void join_waiting_callers(struct connections *connections, struct end *spare)
{
	size_t kept = 0, count = 0;

	for (size_t i = 0; i < connections->count; i++) {
		struct connection connection = connections->all[i];
		const struct end *end = opener(&connection);

		if (!connection.active ||
		    (!connection.passive && !end->caller.port && has_no_ending(end))) {
			spare[count] = *end;
			spare[count++].ignores_caller_port = true;
		} else {
			connections->all[kept++] = connection;
		}
	}
	connections->count = kept;
	join_ends(spare, count, connections);
}

static int compare_starts(const void *one, const void *other)
{
	return compare_numbers(opener(one)->first->time_us, opener(other)->first->time_us);
}

/* The ends can differ: an iWARP device may have the TCP provider as its peer. */
static const char *path_of(const struct end *end)
{
	for (const struct record *record = end->first; record <= end->last; record++)
		if (record->connection_path)
			return record->connection_path;
	return NULL;
}

static void show_end(json_object *parent, const char *side, const struct end *end,
		     struct place place)
{
	const char *path = end ? path_of(end) : NULL;
	struct message words = { 0 };

	message_append(&words, "%s", place.address);
	if (place.port)
		message_append(&words, " port %ju", (uintmax_t)place.port);
	if (end)
		print("  %-7s  %s, %s, pid %ju%s%s", side, words.text, end->first->adapter,
		      (uintmax_t)end->first->pid, path ? ", path " : "", path ? path : "");
	else
		print("  %-7s  %s, not in the traces", side, words.text);
	if (!parent)
		return;
	json_object *object = put_object(parent, side);

	put_text(object, "address", place.address);
	put(object, "port", place.port ? new_whole_number(place.port) : NULL);
	put_text(object, "adapter", end ? end->first->adapter : NULL);
	put(object, "pid", end ? new_whole_number(end->first->pid) : NULL);
	put_text(object, "connection_path", path);
}

static void put_step(json_object *step, const struct record *record)
{
	put_number(step, "time_us", record->time_us);
	put_text(step, "side", record->is_active ? "active" : "passive");
	put_text(step, "cause", record_cause(record));
	put_text(step, "detail", record->detail);
	put(step, "endpoint", record->endpoint ? new_whole_number(record->endpoint) : NULL);
	put_text(step, "old_state", record->endpoint ? ep_state_name(record->old_state) : NULL);
	put_text(step, "new_state", record->endpoint ? ep_state_name(record->new_state) : NULL);
	put_text(step, "event", record->event);
	put_number(step, "private_data_size", record->private_data_size);
	put_text(step, "file", record->path);
	put_number(step, "line", record->line);
}

static double milliseconds(uint64_t from, uint64_t to)
{
	return ((double)to - (double)from) / US_PER_MS;
}

static void print_step(const struct record *record, uint64_t began, uint64_t previous)
{
	struct message words = { 0 };

	if (record->detail)
		message_append(&words, " (%s)", record->detail);
	if (record->endpoint)
		message_append(&words, ": %s -> %s", ep_state_name(record->old_state),
			       ep_state_name(record->new_state));
	if (record->event)
		message_append(&words, ", event %s", record->event);
	if (record->private_data_size)
		message_append(&words, ", %ju bytes of private data",
			       (uintmax_t)record->private_data_size);
	print("  %10.3f %+10.3f  %-7s  %s%s", milliseconds(began, record->time_us),
	      milliseconds(previous, record->time_us), record->is_active ? "active" : "passive",
	      record_cause(record), words.text);
}

/* Each side keeps its own order, even if its clock was set back. */
static void show_steps(json_object *parent, const struct connection *connection)
{
	const struct record *active = connection->active ? connection->active->first : NULL;
	const struct record *passive = connection->passive ? connection->passive->first : NULL;
	uint64_t began = opener(connection)->first->time_us, previous = began;
	json_object *steps = parent ? put_array(parent, "steps") : NULL;

	print("  %10s %10s", "ms", "step");
	for (bool is_first = true; active || passive; is_first = false) {
		const struct record *record;

		if (active && (is_first || !passive || active->time_us <= passive->time_us)) {
			record = active;
			active = active == connection->active->last ? NULL : active + 1;
		} else {
			record = passive;
			passive = passive == connection->passive->last ? NULL : passive + 1;
		}
		print_step(record, began, previous);
		if (steps)
			put_step(put_object(steps, NULL), record);
		previous = record->time_us;
	}
}

static void remark_on_ending(const char *side, const struct end *end)
{
	if (end && has_no_ending(end))
		print("  The %s side records no ending: its process is still running, or has exited.",
		      side);
}

static void show(json_object *object, const struct connection *connection, size_t number)
{
	const struct end *first = opener(connection);
	time_t seconds = (time_t)(first->first->time_us / US_PER_S);
	char stamp[32] = "";
	struct tm utc;

	if (gmtime_r(&seconds, &utc))
		strftime(stamp, sizeof(stamp), "%F %T", &utc);
	print("Connection %zu, at %s.%06u UTC", number, stamp,
	      (unsigned int)(first->first->time_us % US_PER_S));
	show_end(object, "active", connection->active,
		 (connection->passive ? connection->passive : first)->caller);
	show_end(object, "passive", connection->passive, first->called);
	show_steps(object, connection);
	remark_on_ending("active", connection->active);
	remark_on_ending("passive", connection->passive);
	if (connection->passive && connection->passive->first->time_us < first->first->time_us)
		print("  The passive side's clock is at least %.3f ms behind, so its steps show too early.",
		      milliseconds(connection->passive->first->time_us, first->first->time_us));
	print("%s", "");
}

static void count_ending(const struct end *end)
{
	if (end)
		trace_count_ending(has_no_ending(end) ? NULL : end->last, end->first->is_active);
}

struct timeline_totals timelines_show(struct records *records)
{
	struct end *ends = allocated(calloc(2 * records->count + 1, sizeof(*ends)));
	struct connections connections = {
		allocated(calloc(records->count + 1, sizeof(*connections.all))), 0
	};
	json_object *array = request.quiet ? NULL : put_array(document, "connections");
	struct timeline_totals totals = { 0 };

	records_sort(records, offsetof(struct record, connection));
	join_ends(ends, find_ends(records, ends), &connections);
	join_waiting_callers(&connections, ends + records->count);
	qsort(connections.all, connections.count, sizeof(*connections.all), compare_starts);
	for (size_t i = 0; i < connections.count; i++) {
		totals.connections++;
		totals.with_both_ends += connections.all[i].active && connections.all[i].passive;
		count_ending(connections.all[i].active);
		count_ending(connections.all[i].passive);
		if (!request.quiet)
			show(output_is_json ? put_object(array, NULL) : NULL, &connections.all[i],
			     i + 1);
	}
	free(connections.all);
	free(ends);
	return totals;
}
