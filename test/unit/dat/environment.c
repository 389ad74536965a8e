/* The warnings about variables that are set in vain. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/unit/dat/rig.h"

static const char *const warnings[][2] = {
	{ "DAPL_IB_PKY", "did you mean DAPL_IB_PKEY?" },
	{ "DAPL_NETWORK_THRESHOLD", "did you mean DAPL_NETWORK_TRESHOLD?" },
	{ "DAPL_UCM_TIMER", "dapl-ng has no such setting" },
	{ "DAPL_UCM_CQ_SIZE", "dapl-ng has no such setting" },
	{ "DAPL_UCM_TX_BURST", "dapl-ng has no such setting" },
	{ "DAPL_UCM_ENTRY_BITS", "dapl-ng has no such setting" },
	{ "DAPL_UCM_ARRAY_BITS", "dapl-ng has no such setting" },
	{ "DAPL_UCM_INVENTED", "dapl-ng has no such setting" },
	{ "DAPL_MCM_RETRY", "dapl-ng has no such setting" },
	{ "DAPL_MAX_CM_RETRIES", "dapl-ng has no such setting" },
	{ "DAPL_MAX_INLNIE", "did you mean DAPL_MAX_INLINE?" },
	{ "DAPL_KEEPALIVE", "did you mean DAPL_KEEPALIVE_MS?" },
	{ "DAPL_DBG_TYP", "did you mean DAPL_DBG_TYPE?" },
	{ "dapl_trace", "did you mean DAPL_TRACE?" },
	{ "DAPL_OVERRIDE", "did you mean DAT_OVERRIDE?" },
	{ "DAT_OVERIDE", "did you mean DAT_OVERRIDE?" },
};

static void configure_each_kind(void)
{
	install_libdat2();
	install("libdapltcp.so.2");
	install("libdaploscm.so.2");
	install("libdaploucm.so.2");
	configure(ENTRY("ours" PLAIN, "libdapltcp.so.2", "lo 0")
			  ENTRY("shut" PLAIN, "libdapltcp.so.2", "refuses 0")
				  ENTRY("scm" PLAIN, "libdaploscm.so.2", "none_0 1")
					  ENTRY("ucm" PLAIN, "libdaploucm.so.2", "none_0 1")
						  MOCK("foreign", "x"));
}

GROUP("environment", configure_each_kind, NULL);

LOOP_TEST(a_variable_with_no_effect_gets_one_warning, 0, UNIT_COUNT(warnings))
{
	char line[256];

	setenv(warnings[_i][0], "1", 1);
	snprintf(line, sizeof(line), "dapl-ng: ignoring %s: %s\n", warnings[_i][0],
		 warnings[_i][1]);
	listed(8);
	ck_assert_str_eq(unit_stderr(), line);
	expect_success(open_ia("ours"));
	expect_success(open_ia("tcp-lo"));
	expect_success(open_ia("ucm"));
	ck_assert_str_eq(unit_stderr(), "");
}

TEST(variables_of_one_kind_share_a_line)
{
	setenv("DAPL_ACK_RETRY", "7", 1);
	setenv("DAPL_UCM_RETRY", "10", 1);
	expect_success(open_ia("ours"));
	ck_assert_contains(unit_stderr(), "ignoring DAPL_ACK_RETRY, DAPL_UCM_RETRY on ours: only");
}

TEST(real_empty_and_unrelated_variables_get_none)
{
	static const char *const names[] = { "DAPL_MAX_INLINE", "DAPL_DBG_DEST", "DAPL_PROVIDER",
					     "DAPL_HOME",       "DAPL_",         "DATE",
					     "DATA_DIR",        "I_MPI_DAPL_UD" };

	for (int i = 0; i < UNIT_COUNT(names); i++)
		setenv(names[i], "1", 1);
	setenv("DAPL_IB_PKEY", "", 1);
	setenv("DAPL_MAX_INLNIE", "", 1);
	expect_success(open_ia("ours"));
	ck_assert_str_eq(unit_stderr(), "");
}

static const char *const of_scm_and_ucm[] = {
	"DAPL_IB_PKEY",     "DAPL_IB_SL",      "DAPL_ACK_TIMER",      "DAPL_ACK_RETRY",
	"DAPL_RNR_TIMER",   "DAPL_RNR_RETRY",  "DAPL_GLOBAL_ROUTING", "DAPL_HOP_LIMIT",
	"DAPL_TCLASS",      "DAPL_SCM_NETDEV", "DAPL_UCM_REP_TIME",   "DAPL_UCM_QP_SIZE",
	"DAPL_NETWORK_PPN",
};

LOOP_TEST(a_setting_of_scm_and_ucm_gets_one_warning_elsewhere, 0, UNIT_COUNT(of_scm_and_ucm))
{
	char line[256];

	setenv(of_scm_and_ucm[_i], "1", 1);
	snprintf(line, sizeof(line),
		 "dapl-ng: ignoring %s on ours: only scm and ucm have such settings\n",
		 of_scm_and_ucm[_i]);
	expect_success(open_ia("foreign"));
	ck_assert_str_eq(unit_stderr(), "");
	expect_success(open_ia("ours"));
	expect_success(open_ia("tcp-lo"));
	ck_assert_str_eq(unit_stderr(), line);
}

/* As in a walk of dat.conf, an adapter of another kind has failed to open before. */
LOOP_TEST(it_gets_none_where_scm_or_ucm_opens, 0, 2)
{
	for (int i = 0; i < UNIT_COUNT(of_scm_and_ucm); i++)
		setenv(of_scm_and_ucm[i], "1", 1);
	expect(open_ia("shut"), DAT_INVALID_ADDRESS);
	expect_success(open_ia(_i ? "scm" : "ucm"));
	expect_success(open_ia("ours"));
	ck_assert_ptr_null(strstr(unit_stderr(), "ignoring"));
}

TEST(a_variable_of_an_installed_mcm_gets_none)
{
	install("libdaplomcm.so.2");
	setenv("DAPL_MCM_RETRY", "7", 1);
	listed(8);
	ck_assert_str_eq(unit_stderr(), "");
}
