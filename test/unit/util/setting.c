/* Tests of util/setting.c. */
#include "util/setting.h"

#include <stdlib.h>

#include "test/unit/unit.h"

static const struct {
	const char *text;
	uint32_t value;
} good[] = {
	{ "0", 0 }, { "255", 255 }, { "0x20", 32 }, { "010", 8 }, { " 7 \r", 7 }, { "", 0 },
};

static const char *const bad[] = { "abc", "12k", "-1", "0", " ", "1.5", "99999999999999999999999" };

GROUP("setting", unit_capture_stderr, NULL);

LOOP_TEST(numbers_are_read_in_any_base, 0, UNIT_COUNT(good))
{
	setenv("DAPL_CM_TOS", good[_i].text, 1);
	ck_assert_uint_eq(setting_number(SETTING_CM_TOS), good[_i].value);
	ck_assert_str_eq(unit_stderr(), "");
}

LOOP_TEST(a_bad_value_warns_once_and_gives_the_default, 0, UNIT_COUNT(bad))
{
	setenv("DAPL_CM_ARP_TIMEOUT_MS", bad[_i], 1);
	ck_assert_uint_eq(setting_number(SETTING_CM_ARP_TIMEOUT_MS), 4000);
	ck_assert_contains(unit_stderr(), "DAPL_CM_ARP_TIMEOUT_MS is \"");
	ck_assert_uint_eq(setting_number(SETTING_CM_ARP_TIMEOUT_MS), 4000);
	ck_assert_str_eq(unit_stderr(), "");
}

TEST(only_tcp_and_ucm_have_a_keepalive_by_default)
{
	unsetenv("DAPL_KEEPALIVE_MS");
	ck_assert_uint_eq(setting_number(SETTING_KEEPALIVE_MS), 0);
	ck_assert_uint_eq(setting_number_on(ON_TCP, SETTING_KEEPALIVE_MS), 20000);
	ck_assert_uint_eq(setting_number_on(ON_SCM, SETTING_KEEPALIVE_MS), 0);
	ck_assert_uint_eq(setting_number_on(ON_UCM, SETTING_KEEPALIVE_MS), 60000);
	setenv("DAPL_KEEPALIVE_MS", "0", 1);
	ck_assert_uint_eq(setting_number_on(ON_TCP, SETTING_KEEPALIVE_MS), 0);
	setenv("DAPL_KEEPALIVE_MS", "soon", 1);
	ck_assert_uint_eq(setting_number_on(ON_TCP, SETTING_KEEPALIVE_MS), 20000);
	ck_assert_contains(unit_stderr(), "using 20000");
}

TEST(every_setting_is_in_the_table)
{
	clearenv();
	setenv("DAT_OVERRIDE", "file", 1);
	ck_assert_str_eq(setting_text(SETTING_DAT_OVERRIDE), "file");
	for (enum setting setting = SETTING_DAT_OVERRIDE + 1; setting < SETTING_COUNT; setting++)
		ck_assert_ptr_null(setting_text(setting));
	ck_assert_uint_eq(setting_number(SETTING_MAX_INLINE), 64);
}
