#include "tools/datperf/settings.h"

#include "tools/lib/options.h"
#include "tools/lib/results.h"
#include "tools/lib/unused.h"
#include "tools/measure/measure.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum {
	USUAL_PORT = 18516,
	USUAL_REPEATS = 50,
	USUAL_ROUNDS = 3,
	USUAL_WARM_UP = 1000,
	KIB = 1024,
};

static const double USUAL_SECONDS = 0.1, MAX_SECONDS = 86400, MAX_TOLERANCE = 10000;
static const uint64_t NOT_GIVEN = UINT64_MAX;

struct settings settings = { .warm_up = UINT64_MAX, .repeats = UINT64_MAX };

static const char *operations = "send,write,read,connect", *measures = "latency,bandwidth";
static const char *sizes = "8,64K", *duration, *tolerance;

static void choose_all_sizes(void)
{
	sizes = "2:8M";
}

static const struct option_spec recorded[] = {
	{ 'P', "adapter", "NAME", "the adapter (ofa-v2-ib0, or the first RDMA adapter that works)",
	  .text = &settings.adapter },
	{ 'p', "port", "N", "where the server listens (18516)", .number = &settings.port, .min = 1,
	  .max = UINT16_MAX },
	{ 0, "forever", NULL, "as the server, take one client after another",
	  .flag = &settings.forever },
	{ 0, "operations", "LIST", "some of send,write,read,connect (all)", .text = &operations },
	{ 0, "measures", "LIST", "some of latency,bandwidth (both)", .text = &measures },
	{ 0, "sizes", "LIST", "sizes and doubling ranges, as in 100,4K:1M (8,64K)",
	  .text = &sizes },
	{ 'n', "iters", "N", "operations in each measure", .number = &settings.count, .min = 1,
	  .max = MAX_COUNT },
	{ 0, "rounds", "N", "take each measure N times, and report the median (3; 1 with -n or -D)",
	  .number = &settings.rounds, .min = 1, .max = MAX_ROUNDS },
	{ 0, "warm-up", "N", "operations before the timed ones (up to 1000)",
	  .number = &settings.warm_up, .max = MAX_COUNT },
	{ 'b', "bidirectional", NULL, "measure bandwidth both ways at once",
	  .flag = &settings.both_ways },
	{ 0, "reversed", NULL, "for bandwidth, let the server send, write and read",
	  .flag = &settings.reversed },
	{ 't', "tx-depth", "N", "requests in flight (64)", .number = &settings.window, .min = 1,
	  .max = MAX_WINDOW },
	{ 'e', "events", NULL, "sleep for completions instead of polling",
	  .flag = &settings.waits },
	{ 0, "check", NULL, "check every byte that arrives", .flag = &settings.checks },
	{ 0, "csv", "FILE", "write the figures as CSV", .text = &settings.csv },
	{ 0, "svg", "FILE", "draw the figures against size", .text = &settings.svg },
	{ 0, "baseline", "FILE", "fail if a figure is worse than in this earlier --json file",
	  .text = &settings.baseline },
	{ 0, "repeats", "N", "the most further tries for a figure that seems worse (50)",
	  .number = &settings.repeats, .max = MAX_REPEATS },
	{ 0 },
};

/* Other spellings, and fractions, which are recorded as numbers. */
static const struct option_spec others[] = {
	{ 0, "tolerance", "PERCENT", "how much slower than the baseline is still a pass (20)",
	  .text = &tolerance },
	{ 'D', "duration", "SECONDS", "time for each measure, in place of -n (0.1)",
	  .text = &duration },
	{ 's', "size", "SIZE", "the same as --sizes", .text = &sizes },
	{ 'a', "all", NULL, "the same as --sizes 2:8M", .then = choose_all_sizes },
	{ 'd', "ib-dev", "NAME", "the same as --adapter", .text = &settings.adapter },
	{ 'v', "verbose", NULL, "say more", .flag = &report_verbose },
	{ 0 },
};

bool is_server(void)
{
	return !settings.host && !common_options.self;
}

const char *size_text(uint32_t size)
{
	static char text[sizeof("4294967295")];

	if (size && size % (KIB * KIB) == 0)
		snprintf(text, sizeof(text), "%uM", size / (KIB * KIB));
	else if (size && size % KIB == 0)
		snprintf(text, sizeof(text), "%uK", size / KIB);
	else
		snprintf(text, sizeof(text), "%u", size);
	return text;
}

/* Reads one size, and moves past it. 0 if there is none, or if it is too large. */
static uint32_t read_size(const char **at)
{
	char *end;

	if (!isdigit((unsigned char)**at))
		return 0;

	uint64_t size = strtoull(*at, &end, 10);
	int letter = toupper((unsigned char)*end);
	uint32_t unit = letter == 'M' ? KIB * KIB : letter == 'K' ? KIB : 1;

	*at = end + (unit > 1);
	return size <= MAX_SIZE / unit ? (uint32_t)size * unit : 0;
}

static bool add_size(uint32_t size)
{
	size_t place = 0;

	while (place < settings.size_count && settings.sizes[place] < size)
		place++;
	if (place < settings.size_count && settings.sizes[place] == size)
		return true;
	if (settings.size_count == MAX_SIZES)
		return fail_usage("--sizes may name at most %d sizes", MAX_SIZES);
	memmove(&settings.sizes[place + 1], &settings.sizes[place],
		(settings.size_count++ - place) * sizeof(size));
	settings.sizes[place] = size;
	return true;
}

static bool read_sizes(void)
{
	for (const char *at = sizes;; at++) {
		const char *item = at;
		uint32_t size = read_size(&at), last = size;

		if (*at == ':') {
			at++;
			last = read_size(&at);
		}
		if (!size || last < size || (*at && *at != ','))
			return fail_usage(
				"--sizes needs sizes from 1 to %s, or rising ranges such as "
				"8:1M, not \"%.*s\"",
				size_text(MAX_SIZE), (int)strcspn(item, ","), item);
		for (; size < last; size *= 2)
			if (!add_size(size))
				return false;
		if (!add_size(last))
			return false;
		if (!*at)
			return true;
	}
}

/* Sets a bit for each word of the list, by its place among the names. */
static bool read_words(const char *option, const char *list, const char *const names[],
		       unsigned int *bits)
{
	for (;; list++) {
		size_t length = strcspn(list, ",");
		unsigned int place = 0;

		while (names[place] && (strlen(names[place]) != length ||
					strncasecmp(list, names[place], length) != 0))
			place++;
		if (!names[place])
			return fail_usage("%s has no \"%.*s\"; see datperf --help", option,
					  (int)length, list);
		*bits |= 1U << place;
		list += length;
		if (!*list)
			return true;
	}
}

static bool read_fraction(const char *option, const char *text, double min, double max,
			  double *value)
{
	char *end;

	*value = strtod(text, &end);
	if (!*end && !text[strspn(text, "0123456789.")] && *value >= min && *value <= max)
		return true;
	return fail_usage("%s needs a number from %g to %g, not \"%s\"", option, min, max, text);
}

static bool settle_length(void)
{
	if (duration && settings.count)
		return fail_usage("give -n or -D, not both");
	if (!settings.rounds)
		settings.rounds = duration || settings.count ? 1 : USUAL_ROUNDS;
	if (settings.warm_up == NOT_GIVEN)
		settings.warm_up = settings.count ? MIN(settings.count / 10 + 1, USUAL_WARM_UP)
						  : USUAL_WARM_UP;
	settings.is_length_free = !duration && !settings.count;
	settings.seconds = settings.count ? 0 : USUAL_SECONDS;
	return !duration ||
	       read_fraction("-D (--duration)", duration, 0.001, MAX_SECONDS, &settings.seconds);
}

static bool check_combinations(void)
{
	if (settings.host && common_options.self)
		return fail_usage("--self runs its own server, so it cannot go with a host");
	if (settings.forever && !is_server())
		return fail_usage("--forever is for a server");
	if (is_server() && (settings.csv || settings.svg || settings.baseline))
		return fail_usage("a server has no figures for --csv, --svg or --baseline; "
				  "name a host, or use --self");
	if (settings.both_ways && settings.reversed)
		return fail_usage("give -b or --reversed, not both");
	if (settings.operations == WANTS_CONNECT && settings.measures == WANTS_BANDWIDTH)
		return fail_usage("connect has no bandwidth, so there is nothing to measure");
	return true;
}

/* A server is spared most of this, because perftest's users give both ends the same options. */
static bool check_effects(void)
{
	bool has_transfers = settings.operations != WANTS_CONNECT;
	bool has_streams = has_transfers && (settings.measures & WANTS_BANDWIDTH);

	if (!settings.baseline && (tolerance || settings.repeats != NOT_GIVEN))
		return fail_usage("%s needs --baseline", tolerance ? "--tolerance" : "--repeats");
	if (common_options.self && settings.port)
		return fail_usage("--self picks a free port, so it cannot go with --port");
	if (is_server()) {
		unused_note("operations measures sizes size all iters duration rounds warm-up "
			    "bidirectional reversed tx-depth events check",
			    "at the server: the client's applies");
		return true;
	}
	if (!has_streams && (settings.both_ways || settings.reversed || settings.window))
		return fail_usage("-b, --reversed and -t are for bandwidth, which this run omits");
	if (!has_transfers && settings.checks)
		return fail_usage("connect moves no data for --check");
	return has_transfers || unused_refuse("sizes size all", "on connect, which moves no data");
}

static void fill_in_defaults(void)
{
	if (!settings.port)
		settings.port = USUAL_PORT;
	if (!settings.window)
		settings.window = USUAL_WINDOW;
	if (settings.repeats == NOT_GIVEN)
		settings.repeats = USUAL_REPEATS;
}

static bool settle(void)
{
	static const char *const operation_names[] = { "send", "write", "read", "connect", NULL };
	static const char *const measure_names[] = { "latency", "bandwidth", NULL };

	return read_words("--operations", operations, operation_names, &settings.operations) &&
	       read_words("--measures", measures, measure_names, &settings.measures) &&
	       read_sizes() && settle_length() &&
	       read_fraction("--tolerance", tolerance ? tolerance : "20", 0, MAX_TOLERANCE,
			     &settings.tolerance) &&
	       check_combinations() && check_effects();
}

/* Options may follow the host, as in perftest. It then stands in for the program's name. */
static bool parse(int argc, const char **argv)
{
	static const char synopsis[] = "[OPTION...] [HOST | --self]";
	const struct option_spec *const tables[] = { recorded, others, NULL };
	const char **rest = NULL;
	int count = 0;

	common_options.tool_opens_reports = true;

	bool ok = options_parse(argc, argv, synopsis, tables, &rest);

	if (!rest || !rest[0])
		return ok;
	settings.host = rest[0];
	while (rest[count])
		count++;
	return options_parse(count, rest, synopsis, tables, NULL) && ok;
}

bool settings_read(int argc, const char **argv)
{
	if (!parse(argc, argv) || !settle())
		return false;
	fill_in_defaults();
	options_record(recorded);
	results_setting_seconds("duration", settings.seconds);
	results_setting_seconds("tolerance", settings.tolerance);
	return true;
}
