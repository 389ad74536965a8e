#include "tools/datinfo/process/tables.h"

#include <dat2/udat.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "tools/datinfo/process/words.h"

enum {
	MOST_ROWS = 32
};

struct table {
	const char *list;
	/* Adds cells to a copy of the row. */
	void (*fill)(json_object *cells, uint64_t watch_ms);
	const struct column *columns;
};

#define COLUMNS(...) ((const struct column[]){ __VA_ARGS__, { 0 } })

static void put_words(json_object *cells, const char *key, struct words cell)
{
	put_text(cells, key, cell.text);
}

static void put_share(json_object *cells, const char *key, const char *whole)
{
	put_words(cells, key, words("%s/%s", text_in(cells, key), text_in(cells, whole)));
}

static void fill_request(json_object *cells, uint64_t watch_ms)
{
	(void)watch_ms;
	put_words(cells, "peer", peer_words(cells));
	put_words(cells, "age", time_words(number_in(cells, "age_ms")));
}

static struct words endpoint_note(json_object *ep)
{
	bool sends = flag_in(ep, "send_waits_for_receive");
	bool holds = flag_in(ep, "peer_send_waits_for_receive");

	if (has(ep, "connect_stage"))
		return words("%s yet", text_in(ep, "connect_stage"));
	if (sends && holds)
		return words("receives, at both ends");
	if (sends || holds)
		return words("a receive %s", sends ? "at the peer" : "here");
	return has(ep, "oldest_request") ? words("its %s", text_in(ep, "oldest_request"))
					 : words("-");
}

static void fill_endpoint(json_object *cells, uint64_t watch_ms)
{
	bool is_bound = has(cells, "still_ms") && !flag_in(cells, "still_is_exact");
	uint64_t still = number_in(cells, has(cells, "still_ms") ? "still_ms" : "state_ms");

	put_words(cells, "note", endpoint_note(cells));
	put_words(cells, "peer", peer_words(cells));
	if (flag_in(cells, "datagram"))
		put_text(cells, "path", "datagrams");
	put_share(cells, "requests", "request_depth");
	if (has(cells, "srq"))
		put_words(cells, "receives", words("SRQ %s", text_in(cells, "srq")));
	else
		put_share(cells, "receives", "receive_depth");
	put_words(cells, "evds",
		  words("%s,%s,%s", text_in(cells, "request_evd"), text_in(cells, "receive_evd"),
			text_in(cells, "connect_evd")));
	if (is_bound && still < watch_ms)
		put_text(cells, "still", "moving");
	else
		put_words(cells, "still",
			  words("%s%s", is_bound ? ">" : "", time_words(still).text));
}

static void fill_srq(json_object *cells, uint64_t watch_ms)
{
	(void)watch_ms;
	put_share(cells, "receives", "depth");
}

static struct words flag_words(uint64_t flags)
{
	static const struct {
		uint64_t flag;
		const char *name;
	} names[] = {
		{ DAT_EVD_DTO_FLAG, "DTO" },     { DAT_EVD_RMR_BIND_FLAG, "RMR_BIND" },
		{ DAT_EVD_CR_FLAG, "CR" },       { DAT_EVD_CONNECTION_FLAG, "CONNECTION" },
		{ DAT_EVD_ASYNC_FLAG, "ASYNC" }, { DAT_EVD_SOFTWARE_FLAG, "SOFTWARE" },
	};
	struct words all = { "" };

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		if (flags & names[i].flag)
			all = words("%s%s%s", all.text, *all.text ? "," : "", names[i].name);
	return all;
}

static struct words waiter_words(json_object *row)
{
	struct words all = { "" };

	for_each_row(waiter, row, "waiters")
		all = words("%s%sthread %s for %s", all.text, *all.text ? ", " : "",
			    text_in(waiter, "thread"),
			    time_words(number_in(waiter, "waited_ms")).text);
	return all;
}

static void fill_evd(json_object *cells, uint64_t watch_ms)
{
	struct words reader = waiter_words(cells);

	if (number_in(cells, "threshold") > 1)
		reader = words("%s, for %s events", reader.text, text_in(cells, "threshold"));
	if (!*reader.text && number_in(cells, "no_call_ms") < watch_ms)
		reader = words("polled");
	put_words(cells, "reader", reader);
	put_words(cells, "flags", flag_words(number_in(cells, "flags")));
	put_share(cells, "events", "length");
}

static void fill_cno(json_object *cells, uint64_t watch_ms)
{
	(void)watch_ms;
	put_words(cells, "reader", waiter_words(cells));
}

static const struct table tables[] = {
	{ "listeners", NULL,
	  COLUMNS({ "LISTENER", "number" }, { "KIND", "kind" }, { "PORT", "port" },
		  { "EVD", "evd" }) },
	{ "connection_requests", fill_request,
	  COLUMNS({ "REQUEST", "number" }, { "FROM", "peer" }, { "TO PORT", "port" },
		  { "EVD", "evd" }, { "UNANSWERED FOR", "age" }) },
	{ "endpoints", fill_endpoint,
	  COLUMNS({ "ENDPOINT", "number" }, { "STATE", "state" }, { "PEER", "peer" },
		  { "PATH", "path" }, { "REQUESTS", "requests" }, { "RECEIVES", "receives" },
		  { "EVDS", "evds" }, { "STILL FOR", "still" }, { "WAITS FOR", "note" }) },
	{ "srqs", fill_srq, COLUMNS({ "SRQ", "number" }, { "RECEIVES", "receives" }) },
	{ "evds", fill_evd,
	  COLUMNS({ "EVD", "number" }, { "TAKES", "flags" }, { "EVENTS", "events" },
		  { "CNO", "cno" }, { "WAITER", "reader" }) },
	{ "cnos", fill_cno,
	  COLUMNS({ "CNO", "number" }, { "AGENT", "has_agent" }, { "DESCRIPTOR", "has_descriptor" },
		  { "WAITERS", "reader" }) },
};

static bool is_notable(json_object *row)
{
	return number_in(row, "requests") || has(row, "connect_stage") ||
	       flag_in(row, "peer_send_waits_for_receive") || number_in(row, "events") ||
	       count_in(row, "waiters");
}

static void add_row(json_object *rows, json_object *row, const struct table *table,
		    uint64_t watch_ms)
{
	json_object *cells = put_object(rows, NULL);

	json_object_object_foreach(row, key, value) put(cells, key, json_object_get(value));
	if (table->fill)
		table->fill(cells, watch_ms);
}

/* If some rows must be left out, those where something waits are kept. */
static void print_one(json_object *adapter, const struct table *table, uint64_t watch_ms,
		      size_t most)
{
	json_object *rows = allocated(json_object_new_array());
	size_t count = count_in(adapter, table->list), notable = 0;

	for_each_row(row, adapter, table->list)
		notable += is_notable(row);
	size_t plain_left = most - MIN(notable, most);

	for_each_row(row, adapter, table->list) {
		if (json_object_array_length(rows) == most || !(is_notable(row) || plain_left))
			continue;
		plain_left -= !is_notable(row);
		add_row(rows, row, table, watch_ms);
	}
	if (count) {
		print("%s", "");
		print_table(rows, table->columns);
	}
	if (count > most)
		print("There are %zu more; -v shows them.", count - most);
	json_object_put(rows);
}

static void print_memory(json_object *adapter)
{
	uint64_t bytes = 0, readable = 0, writable = 0;

	for_each_row(region, adapter, "regions") {
		bytes += number_in(region, "bytes");
		readable += flag_in(region, "remote_read") ? number_in(region, "bytes") : 0;
		writable += flag_in(region, "remote_write") ? number_in(region, "bytes") : 0;
	}
	print("%s", "");
	print("Registered memory: %s in %s, and %s. Peers may read %" PRIu64 " and write %" PRIu64
	      ".",
	      count_words(bytes, "byte").text,
	      count_words(count_in(adapter, "regions"), "LMR").text,
	      count_words(number_in(adapter, "window_count"), "RMR").text, readable, writable);
}

void tables_print(uint64_t watch_ms, bool is_verbose)
{
	for (size_t i = 0; !output_is_json && i < count_in(document, "adapters"); i++) {
		json_object *adapter = row_in(document, "adapters", i);

		print("%s", "");
		print("Adapter %zu: %s, %s on %s, address %s", i + 1, text_in(adapter, "name"),
		      text_in(adapter, "handshake"), text_in(adapter, "device"),
		      text_in(adapter, "address"));
		for (size_t j = 0; j < sizeof(tables) / sizeof(*tables); j++)
			print_one(adapter, &tables[j], watch_ms, is_verbose ? SIZE_MAX : MOST_ROWS);
		print_memory(adapter);
	}
}
