/*
 * Fuzzes what datcluster reads. As a host list or file, an input is refused with a cause, or gives
 * safe names that fold and expand to themselves. As a launcher's output, it gives the same lines
 * however it is split.
 */
#include <stdlib.h>
#include <string.h>

#include "test/fuzz/fuzz.h"
#include "tools/datcluster/hostlist.h"
#include "tools/datcluster/launch/line.h"
#include "tools/lib/report.h"

static char cause[512];

static void check_round_trip(const struct hostlist *list)
{
	struct hostlist again = { 0 };
	char *folded = hostlist_fold((const char *const *)list->names, list->count);

	REQUIRE(hostlist_parse(&again, folded) && again.count == list->count);
	for (size_t i = 0; i < list->count; i++)
		REQUIRE(strcmp(again.names[i], list->names[i]) == 0);
	hostlist_free(&again);
	free(folded);
}

static void try_reader(bool (*read)(struct hostlist *, const char *), const char *argument)
{
	struct hostlist list = { 0 };

	cause[0] = '\0';
	bool is_good = read(&list, argument);

	REQUIRE(is_good ? list.count && !cause[0] : !list.count && cause[0]);
	REQUIRE(list.count <= MAX_HOSTS);
	for (size_t i = 0; i < list.count; i++) {
		const char *name = list.names[i];

		REQUIRE(*name && *name != '-' && !strpbrk(name, " \n,[]"));
		REQUIRE(is_plain_text(name, strlen(name)));
	}
	if (is_good)
		check_round_trip(&list);
	hostlist_free(&list);
}

static void try_as_output(const char *bytes, size_t size)
{
	struct line whole = { .marker = FROM_AGENT }, split = whole;
	const char *fast = bytes, *slow = bytes;

	while (fast < bytes + size) {
		line_gather(&whole, &fast, bytes + size);
		while (slow < fast)
			line_gather(&split, &slow, slow + 1);
		REQUIRE(whole.length == split.length && whole.is_whole == split.is_whole);
		REQUIRE(!whole.length || memcmp(whole.text, split.text, whole.length) == 0);
		REQUIRE(whole.length <= (line_is_marked(&whole) ? MAX_LINE : MAX_NOISE));
		if (line_is_marked(&whole))
			json_object_put(line_parse(&whole));
	}
	line_free(&whole);
	line_free(&split);
}

void target_begin(void)
{
	report_begin("datcluster");
	report_capture(cause, sizeof(cause));
}

void target_run(const uint8_t *data, size_t size)
{
	char *text = size ? strndup((const char *)data, size) : strdup("");

	REQUIRE(text);
	try_reader(hostlist_parse, text);
	try_reader(hostlist_read, fuzz_file(0, data, size));
	try_as_output((const char *)data, size);
	free(text);
}

void target_seeds(seed_fn *take)
{
	static const char *const texts[] = {
		"n[1-8],gpu[08-11,07] r[1-2]n[9-10].ib0",
		"\xef\xbb\xbf# a\r\nn1 slots = 4\r\nn2:4:mlx5_0,n3*2\nfe80::1\n192.0.2.1\xc2\xa0",
		"Welcome\r\n" FROM_AGENT "{}\n\n" FROM_AGENT "{\"reply\":{\"a\":[1.5,\"b\"]}}\r\n",
	};
	static const uint16_t wide[] = u"\ufeffn\u00e9[1-3]\r\n";

	for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++)
		take(texts[i], strlen(texts[i]));
	take(wide, sizeof(wide) - sizeof(*wide));
}
