/* The warnings about variables that are set in vain. */
#include <stdio.h>
#include <stdlib.h>

#include "test/unit/dat/rig.h"

static const char *const warnings[][2] = {
	{ "DAPL_IB_PKEY", "the interface decides the partition and the service level" },
	{ "DAPL_IB_PKY", "the interface decides the partition and the service level" },
	{ "DAPL_UCM_REP_TIME", "only OFA DAPL's scm, ucm and mcm providers have such settings" },
	{ "DAPL_MAX_CM_RETRIES", "dapl-ng has no such setting" },
	{ "DAPL_MAX_INLNIE", "did you mean DAPL_MAX_INLINE?" },
	{ "DAPL_KEEPALIVE", "did you mean DAPL_KEEPALIVE_MS?" },
	{ "DAPL_DBG_TYP", "did you mean DAPL_DBG_TYPE?" },
	{ "dapl_trace", "did you mean DAPL_TRACE?" },
	{ "DAPL_OVERRIDE", "did you mean DAT_OVERRIDE?" },
	{ "DAT_OVERIDE", "did you mean DAT_OVERRIDE?" },
};

static void configure_ours_and_another(void)
{
	install_libdat2();
	install("libdapltcp.so.2");
	configure(ENTRY("ours" PLAIN, "libdapltcp.so.2", "lo 0")
			  ENTRY("scm" PLAIN, "libdaploscm.so.2", "none_0 1"));
}

GROUP("environment", configure_ours_and_another, NULL);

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
	ck_assert_str_eq(unit_stderr(), "");
}

TEST(variables_of_one_kind_share_a_line)
{
	setenv("DAPL_ACK_RETRY", "7", 1);
	setenv("DAPL_UCM_RETRY", "10", 1);
	expect_success(open_ia("ours"));
	ck_assert_contains(unit_stderr(), "ignoring DAPL_ACK_RETRY, DAPL_UCM_RETRY: only");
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

TEST(a_variable_that_the_chosen_provider_reads_gets_none)
{
	install("libdaploscm.so.2");
	setenv("DAPL_ACK_RETRY", "7", 1);
	expect_success(open_ia("scm"));
	ck_assert_str_eq(unit_stderr(), "");
	expect_success(open_ia("ours"));
	ck_assert_contains(unit_stderr(), "ignoring DAPL_ACK_RETRY");
}
