/* A connect that comes to nothing names its stage. Only the test moves the clock. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/unit/core/fixture.h"
#include "test/unit/core/manual_clock.h"

static DAT_EP_HANDLE ep;
static const char *trace_path;

static void open_endpoint(void)
{
	trace_path = unit_write("trace", "");
	setenv("DAPL_TRACE", trace_path, 1);
	setenv("DAPL_DBG_TYPE", "0x3", 1);
	unit_capture_stderr();
	open_scripted(SCRIPTED_DEPTH, DAT_EVD_DEFAULT_FLAG);
	OK(dat_ep_create(ia, pz, evd, evd, evd, NULL, &ep));
}

static void pass_ms(uint64_t span)
{
	clock_ns += span * NS_PER_MS;
	scripted_settle();
}

static void take(DAT_EVENT_NUMBER number)
{
	DAT_EVENT event;

	OK(dat_evd_dequeue(evd, &event));
	ck_assert_int_eq(event.event_number, number);
}

static void expect_in_log_and_trace(const char *words)
{
	char trace[4096] = "";
	FILE *file = fopen(trace_path, "r");

	ck_assert_ptr_nonnull(file);
	ck_assert_uint_gt(fread(trace, 1, sizeof(trace) - 1, file), 0);
	fclose(file);
	ck_assert_contains(trace, words);
	ck_assert_contains(unit_stderr(), words);
}

GROUP("stages", open_endpoint, NULL);

LOOP_TEST(a_timeout_names_the_stage, 0, CONNECT_STAGES)
{
	struct sockaddr_in peer = { .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct stage_words words = stage_words(_i);
	char expected[256];

	script.stage = _i;
	OK(dat_ep_connect(ep, (DAT_IA_ADDRESS_PTR)&peer, PORT, 1000, 0, NULL, 0, 0));
	pass_ms(2);
	take(DAT_CONNECTION_EVENT_TIMED_OUT);
	ck_assert(words.name && words.reason);
	snprintf(expected, sizeof(expected), "%s within the timeout: %s", words.name, words.reason);
	expect_in_log_and_trace(expected);
}

TEST(an_unreachable_peer_has_the_stage_before_the_transports_words)
{
	script.stage = STAGE_ADDRESS;
	script.cause = "No route to host";
	OK(try_connect(ep));
	scripted_end(scripted_ep(ep), TRANSPORT_UNREACHABLE);
	take(DAT_CONNECTION_EVENT_UNREACHABLE);
	expect_in_log_and_trace(
		"address not resolved: nothing answers ARP for it (No route to host)");
}

static void disconnect(void)
{
	OK(dat_ep_disconnect(ep, DAT_CLOSE_ABRUPT_FLAG));
}

static void free_endpoint(void)
{
	OK(dat_ep_free(ep));
}

static void (*const withdrawals[])(void) = { disconnect, free_endpoint, close_adapter };

LOOP_TEST(a_program_with_its_own_timeout_is_told_the_stage, 0, UNIT_COUNT(withdrawals))
{
	script.stage = STAGE_HANDSHAKE;
	OK(try_connect(ep));
	pass_ms(1000);
	withdrawals[_i]();
	expect_in_log_and_trace("no TCP handshake before the program gave up: a firewall");
}

LOOP_TEST(a_prompt_withdrawal_is_no_failure, 0, UNIT_COUNT(withdrawals))
{
	OK(try_connect(ep));
	pass_ms(999);
	withdrawals[_i]();
	ck_assert_str_eq(unit_stderr(), "");
}

LOOP_TEST(nor_is_the_end_of_a_connection, 0, UNIT_COUNT(withdrawals))
{
	OK(try_connect(ep));
	scripted_establish(scripted_ep(ep));
	pass_ms(2000);
	withdrawals[_i]();
	ck_assert_str_eq(unit_stderr(), "");
}
