/*
 * Fuzzes what datinfo --pid makes of a process's answer. The result must not depend on how the
 * stream is split, and must be plain text or valid JSON.
 */
#include <stdio.h>
#include <string.h>

#include "test/fuzz/fuzz.h"
#include "tools/datinfo/process/finding.h"
#include "tools/datinfo/process/tables.h"

enum {
	WATCH_MS = 1000
};

static struct printed show(json_object *adapter, bool as_json)
{
	output_is_json = as_json;
	fuzz_listen();
	output_begin();
	put(put_array(document, "adapters"), NULL, json_object_get(adapter));
	findings_begin();
	diagnose_connections(WATCH_MS);
	diagnose_waits(WATCH_MS, 1);
	tables_print(WATCH_MS, false);
	findings_print(false);
	output_end(STATUS_PASSED);
	return fuzz_heard();
}

static void check_output(json_object *adapter)
{
	struct printed printed = show(adapter, false);
	json_tokener *tokener = json_tokener_new();

	REQUIRE(printed.out_size && is_plain_text(printed.out, printed.out_size));
	printed = show(adapter, true);
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	json_object *parsed = json_tokener_parse_ex(tokener, printed.out, (int)printed.out_size);

	REQUIRE(json_object_equal(row_in(parsed, "adapters", 0), adapter));
	json_object_put(parsed);
	json_tokener_free(tokener);
}

void target_begin(void)
{
	report_begin("datinfo");
}

void target_run(const uint8_t *data, size_t size)
{
	struct answer whole = { .extent = ANSWER_WHOLE }, split = whole;

	answer_feed(&whole, (const char *)data, size);
	for (size_t i = 0; i < size; i++)
		answer_feed(&split, (const char *)data + i, 1);
	REQUIRE(whole.state == split.state && json_object_equal(whole.adapter, split.adapter));
	if (whole.state == ANSWER_COMPLETE)
		check_output(whole.adapter);
	json_object_put(whole.adapter);
	json_object_put(split.adapter);
}

/* Each seed has these two lines and one of the others, with ' in place of ". */
void target_seeds(seed_fn *take)
{
	static const char start[] =
		"{'record':'adapter','version':1,'name':'a\\u001b\xff','provider':'TCP','has_failed':true}\n"
		"{'record':'evd','number':1,'flags':32,'cno':1,'threshold':2,'events':0,"
		"'waiters':[{'thread':7,'waited_ms':5000}]}\n";
	static const char *const others[] = {
		"{'record':'listener','number':1,'kind':'PSP','port':4000,'evd':1}",
		"{'record':'request','number':1,'peer':'192.0.2.1','peer_port':1,'age_ms':9000}",
		"{'record':'endpoint','number':1,'connecting_ms':9000,'connect_stage':'no accept'}",
		"{'record':'endpoint','number':1,'state':'CONNECTED','receive_evd':1,'srq':1,"
		"'peer_send_waiting_ms':9000,'peer_send_waits_for_receive':true}",
		"{'record':'endpoint','number':1,'request_evd':1,'requests':1,'oldest_request':'send',"
		"'oldest_request_still_ms':9000,'send_waits_for_receive':false,'retransmissions':3}",
		"{'record':'srq','number':1,'receives':0,'depth':8}",
		"{'record':'evd','number':2,'flags':32,'events':3,'messages':3,'still_ms':9000}",
		"{'record':'cno','number':1,'waiters':[{'thread':8,'waited_ms':5000}]}",
		"{'record':'region','number':1,'bytes':4096,'remote_write':true}",
	};
	char text[1024];

	for (size_t i = 0; i < sizeof(others) / sizeof(*others); i++) {
		snprintf(text, sizeof(text), "%s%s\n{'record':'end'}\n", start, others[i]);
		for (char *quote; (quote = strchr(text, '\''));)
			*quote = '"';
		take(text, strlen(text));
	}
}
