/*
 * dtestx: the IB extensions. Each end writes with immediate data, then runs atomics on the other.
 * dtestx_datagrams.c has the test of UD endpoints.
 */
#include "test/dtest/dtestx.h"

#include "test/dtest/side_channel.h"
#include "tools/lib/pattern.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"
#include "tools/lib/timing.h"
#include "tools/lib/unused.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	QUALIFIER = 31112,
	RECEIVES = 7,
	USUAL_UD_ENDPOINTS = 4,
};

struct dtestx_options options = { .size = 256, .endpoints = 1 };

static bool endpoints_were_reset;

static void choose_datagrams(void)
{
	session.datagrams = true;
	endpoints_were_reset = false;
}

static void choose_usual_endpoints(void)
{
	endpoints_were_reset |= options.endpoints != USUAL_UD_ENDPOINTS;
	options.endpoints = USUAL_UD_ENDPOINTS;
}

static const struct option_spec option_table[] = {
	{ 'c', "client", NULL, "be the client (-h implies it, except with UD)",
	  .flag = &options.client },
	{ 'b', "bytes", "N", "bytes in the write (256)", .number = &options.size,
	  .min = DESCRIPTOR_SIZE, .max = 1 << 28 },
	{ 'p', "counters", NULL, "print the provider's counters", .flag = &options.counters },
	{ 'q', "query", NULL, "print the adapter's attributes and exit", .flag = &options.query },
	{ 'u', "ud", NULL, "test UD endpoints instead, as -U 4", .flag = &session.datagrams,
	  .then = choose_usual_endpoints },
	{ 'U', "ud-endpoints", "N", "test UD, with N look-ups and datagrams each way",
	  .number = &options.endpoints, .min = 1, .max = MAX_UD_ENDPOINTS,
	  .then = choose_datagrams },
	{ 'm', "ud-spread", NULL, "with UD: use an endpoint for each", .flag = &options.spread },
	{ 0 },
};

/* Each end's operands. The client's compare matches, and the server's does not. */
static const struct part {
	const char *name, *caption;
	uint32_t immediate;
	uint64_t before_swap, compare, swap;
	uint64_t before_adds, addend;
} client_part = { "Client", "Client written data", 0x7777, 0x54321, 0x12345, 0x98765, 0x100, 0x10 },
  server_part = { "Server", "Server data", 0x1111, 0x12345, 0x654321, 0x6789a, 0x10, 0x100 };

static const struct part *ours, *theirs;
static struct link connection = { .messages = RECEIVES };
static struct buffer source, target, fetched;

static bool atomics_are_offered(void)
{
	return adapter_offers(&session.adapter, DAT_IB_ATTR_CMP_AND_SWAP) &&
	       adapter_offers(&session.adapter, DAT_IB_ATTR_FETCH_AND_ADD);
}

static void print_address(void)
{
	say("%d Local Address %s - %s", getpid(), session_address_family(),
	    session_address_words());
}

static void query(void)
{
	const DAT_PROVIDER_ATTR *provider = &session.adapter.provider;

	options_record(session_option_table);
	if (!adapter_open(&session.adapter, session_options.adapter))
		return;
	print_address();
	say(" Open_Query: %s num_attrs = %d", session.adapter.name,
	    provider->num_provider_specific_attr);
	for (DAT_COUNT i = 0; i < provider->num_provider_specific_attr; i++)
		say(" Open_Query: Provider Specific Attribute[%d] %s=%s", i,
		    provider->provider_specific_attr[i].name,
		    provider->provider_specific_attr[i].value);
	adapter_close(&session.adapter, DAT_CLOSE_GRACEFUL_FLAG);
}

static bool prepare(void)
{
	const struct adapter *adapter = &session.adapter;
	DAT_MEM_PRIV_FLAGS rights = DAT_MEM_PRIV_ALL_FLAG;

	ours = session.server ? &server_part : &client_part;
	theirs = session.server ? &client_part : &server_part;
	print_address();
	if (adapter->limits.extension_supported != DAT_EXTENSION_IB ||
	    !adapter_offers(adapter, DAT_IB_ATTR_IMMED_DATA))
		return fail("%s does not offer the IB extensions", adapter->name);
	say("\nRunning as %s - %s %s %ju endpoint(s) v%d", ours->name, adapter->name,
	    session.datagrams ? "UD test" : "", (uintmax_t)options.endpoints,
	    adapter->limits.extension_version);
	if (session.datagrams)
		return datagrams_prepare(&connection.evds);
	if (atomics_are_offered())
		rights |= (DAT_MEM_PRIV_FLAGS)DAT_IB_MEM_PRIV_REMOTE_ATOMIC;
	connection.message_size = options.size;
	return make_buffer(&session.objects, options.size, DAT_MEM_PRIV_ALL_FLAG, &source) &&
	       make_buffer(&session.objects, options.size, rights, &target) &&
	       make_buffer(&session.objects, sizeof(uint64_t), DAT_MEM_PRIV_ALL_FLAG, &fetched) &&
	       link_open(&connection);
}

static void announce(void)
{
	say("%d Server - Client: waiting to snd addr", getpid());
}

/* The private data is an endpoint's number, and there is only endpoint 0. */
static bool connect_ends(void)
{
	static uint32_t endpoint_number;
	const struct waiter waiter = session_waiter(WAIT_BLOCK);
	DAT_CR_HANDLE request;
	DAT_CR_PARAM about;
	DAT_EVENT outcome;

	report_step("connecting");
	if (session.server)
		return session_next_request(&waiter, &request, &about) &&
		       TIMED_CALL("accept", dat_cr_accept, request, connection.ep,
				  sizeof(endpoint_number), &endpoint_number) &&
		       link_await_established(&connection);
	say("Remote Server Net Address: %s", address_text(&session.peer));
	return link_connect(&connection, &endpoint_number, sizeof(endpoint_number), &outcome) &&
	       (outcome.event_number == DAT_CONNECTION_EVENT_ESTABLISHED ||
		fail("%s", event_words(outcome.event_number)));
}

/* OFA DAPL's protocol keeps the ends in step by sleeping. Two of ours use the side channel. */
static bool keep_step(double seconds)
{
	return session.peer_is_ours ? side_channel_keep_step() : wait_seconds(seconds);
}

/* Waits for an operation that was posted at "began", and records its time. */
static bool complete(const char *figure, DAT_IB_EXT_TYPE type, double began, size_t size)
{
	DAT_EVENT event;

	if (!wait_completion(&connection.waiter, connection.evds.request,
			     "the operation to complete", &event))
		return false;
	RESULTS_FIGURE(figure, { "count", 1 }, { "bytes", size },
		       { "total_us", (clock_now() - began) * MICROSECONDS });
	return is_extended(&event, type) || fail("the completion is that of another operation");
}

static size_t caption_size(const struct part *part)
{
	return MIN(strlen(part->caption) + 1, options.size);
}

static bool check_written(void)
{
	const char *what = "the data that the peer wrote";
	size_t length = caption_size(theirs);

	/* On ucm, OFA DAPL's client writes a buffer that it has not filled. */
	if (!session.peer_is_ours && session.server && address_is_port(&session.peer))
		return true;
	if (!session.peer_is_ours)
		return pattern_check_copy(what, target.bytes, theirs->caption, length - 1);
	return pattern_check_copy(what, target.bytes, theirs->caption, length) &&
	       pattern_check(what, target.bytes, length, options.size, theirs->immediate);
}

static bool test_immediate(void)
{
	DAT_LMR_TRIPLET whole = buffer_segment(&source, 0, options.size);
	DAT_EVENT event;

	report_step("write with immediate data");
	say("\nDoing RDMA WRITE IMMEDIATE DATA");
	memcpy(source.bytes, ours->caption, caption_size(ours));
	pattern_fill(source.bytes, caption_size(ours), options.size, ours->immediate);

	double began = clock_now();

	if (!CALL(dat_ib_post_rdma_write_immed, connection.ep, 1, &whole, cookie_of(0),
		  &connection.peer, ours->immediate, DAT_COMPLETION_DEFAULT_FLAG) ||
	    !complete("rdma_write_immediate", DAT_IB_RDMA_WRITE_IMMED, began, options.size) ||
	    !wait_completion(&connection.waiter, connection.evds.receive, "the peer's write",
			     &event) ||
	    !check_immediate(&event, theirs->immediate, options.size) || !check_written())
		return false;
	say("%s received immed_data=%#x", ours->name, theirs->immediate);
	say("\n RDMA_WRITE_WITH_IMMEDIATE_DATA test - PASSED");
	return true;
}

/* Atomics work on the first 8 bytes of a buffer, in the host's byte order. */
static uint64_t *word_of(const struct buffer *buffer)
{
	return (uint64_t *)(void *)buffer->bytes;
}

static bool check_word(const char *what, const struct buffer *buffer, uint64_t expected)
{
	uint64_t found = __atomic_load_n(word_of(buffer), __ATOMIC_ACQUIRE);

	if (found != expected)
		return fail("%s is corrupt: it is %#jx, not %#jx", what, (uintmax_t)found,
			    (uintmax_t)expected);
	say("%s: %s is %#jx, as expected", ours->name, what, (uintmax_t)found);
	return true;
}

static DAT_RMR_TRIPLET remote_word(void)
{
	DAT_RMR_TRIPLET word = connection.peer;

	word.segment_length = sizeof(uint64_t);
	return word;
}

static bool test_compare_and_swap(void)
{
	DAT_LMR_TRIPLET local = buffer_segment(&fetched, 0, sizeof(uint64_t));
	DAT_RMR_TRIPLET remote = remote_word();
	uint64_t after = theirs->compare == ours->before_swap ? theirs->swap : ours->before_swap;

	report_step("compare and swap");
	say("\nDoing CMP and SWAP");
	*word_of(&target) = ours->before_swap;
	if (!keep_step(1))
		return false;

	double began = clock_now();

	if (!CALL(dat_ib_post_cmp_and_swap, connection.ep, ours->compare, ours->swap, &local,
		  cookie_of(0), &remote, DAT_COMPLETION_DEFAULT_FLAG) ||
	    !complete("compare_and_swap", DAT_IB_CMP_AND_SWAP, began, sizeof(uint64_t)) ||
	    !check_word("the value fetched", &fetched, theirs->before_swap) || !keep_step(2) ||
	    !check_word("our own word", &target, after))
		return false;
	say("\n CMP_SWAP test - PASSED");
	return true;
}

static bool add(uint64_t expected)
{
	DAT_LMR_TRIPLET local = buffer_segment(&fetched, 0, sizeof(uint64_t));
	DAT_RMR_TRIPLET remote = remote_word();
	double began = clock_now();

	return CALL(dat_ib_post_fetch_and_add, connection.ep, ours->addend, &local, cookie_of(0),
		    &remote, DAT_COMPLETION_DEFAULT_FLAG) &&
	       complete("fetch_and_add", DAT_IB_FETCH_AND_ADD, began, sizeof(uint64_t)) &&
	       check_word("the value fetched", &fetched, expected);
}

static bool test_fetch_and_add(void)
{
	report_step("fetch and add");
	say("\nDoing FETCH and ADD");
	*word_of(&target) = ours->before_adds;
	if (!keep_step(1) || !add(theirs->before_adds) || !keep_step(1) ||
	    !add(theirs->before_adds + ours->addend) || !keep_step(1) ||
	    !check_word("our own word", &target, ours->before_adds + 2 * theirs->addend))
		return false;
	say("\n FETCH_ADD test - PASSED");
	return true;
}

static bool test_atomics(void)
{
	if (atomics_are_offered())
		return test_compare_and_swap() && test_fetch_and_add();
	say("\n CMP_SWAP and FETCH_ADD tests - SKIPPED: %s offers no atomics",
	    session.adapter.name);
	return keep_step(0);
}

static bool print_counters(void)
{
	const struct {
		DAT_HANDLE handle;
		int all;
	} counted[] = {
		{ session.adapter.ia, DCNT_IA_ALL_COUNTERS },
		{ session.datagrams ? session.eps[0] : connection.ep, DCNT_EP_ALL_COUNTERS },
		{ connection.evds.request, DCNT_EVD_ALL_COUNTERS },
		{ connection.evds.receive, DCNT_EVD_ALL_COUNTERS },
	};

	report_step("printing the counters");
	if (!adapter_offers(&session.adapter, DAT_IB_ATTR_COUNTERS)) {
		say("\n%s keeps no counters", session.adapter.name);
		return true;
	}

	/* A provider prints on stderr, but these are results. */
	int error_stream = dup(STDERR_FILENO);
	DAT_RETURN code = DAT_SUCCESS;

	dup2(STDOUT_FILENO, STDERR_FILENO);
	for (size_t i = 0; i < sizeof(counted) / sizeof(counted[0]) && code == DAT_SUCCESS; i++)
		code = dat_ib_print_counters(counted[i].handle, counted[i].all, 0);
	dup2(error_stream, STDERR_FILENO);
	close(error_stream);
	return call_succeeded("dat_ib_print_counters", code);
}

static bool test_connection(void)
{
	if (!connect_ends())
		return false;
	say("Connected! 1 endpoints");
	return link_introduce(&connection, &target, options.size) && test_immediate() &&
	       test_atomics() && link_end(&connection, true);
}

static bool test(void)
{
	return (session.datagrams ? datagrams_test() : test_connection()) &&
	       (!options.counters || print_counters());
}

/* OFA DAPL's dtestx takes all of these. */
static void note_unused_options(void)
{
	if (options.query) {
		unused_note("server host client bytes counters ud ud-endpoints ud-spread timeout",
			    "with -q");
		return;
	}
	if (!session.datagrams)
		unused_note("ud-spread", "without -u or -U");
	else
		unused_note("bytes", "on the datagrams, which always have 16 bytes");
	if (endpoints_were_reset)
		unused_note("ud-endpoints", "before -u, which means -U 4");
}

static void settle_options(void)
{
	char datagrams[32] = "";

	note_unused_options();
	/* With UD, OFA DAPL's servers take -h too. The side channel makes it needless. */
	if (session.datagrams && session_options.host && !options.client && !options.query) {
		if (!options_given("server"))
			unused_note("host",
				    "with UD unless -c is given; without -c this is the server");
		session_options.host = NULL;
	}
	if (session.datagrams) {
		snprintf(datagrams, sizeof(datagrams), " -U %ju%s", (uintmax_t)options.endpoints,
			 options.spread ? " -m" : "");
		session.backlog = options.endpoints;
	}
	snprintf(session.terms, sizeof(session.terms), "dtestx%s -b %ju", datagrams,
		 (uintmax_t)options.size);
	options_record(option_table);
}

static void run(void)
{
	const char *name = session.datagrams ? "UD" : "immed/atomic";

	session.side_channel = SIDE_CHANNEL_TWO_WAY;
	session.qualifier = QUALIFIER;
	session.prepare = prepare;
	session.announce = announce;
	session.test = test;
	settle_options();
	if (options.query)
		query();
	else if (options.client && !session_options.host)
		fail_usage("-c needs -h, to name the server");
	else if (session_run())
		say("\n IB extension test - %s test PASSED\n", name);
	else if (report_failure()->status == STATUS_FAILED)
		say("\n IB extension test - %s test FAILED\n", name);
}

int main(int argc, const char **argv)
{
	const struct option_spec *const tables[] = { session_option_table, option_table, NULL };

	report_begin("dtestx");
	if (session_parse_options(argc, argv, tables))
		run();
	return report_end();
}
