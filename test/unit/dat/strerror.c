/* Tests of dat_strerror. */
#include <dat2/udat.h>
#include <string.h>

#include "test/unit/unit.h"

static const char *major, *minor;

static void expect_names(DAT_RETURN code, const char *type, const char *subtype)
{
	ck_assert_uint_eq(dat_strerror(code, &major, &minor), DAT_SUCCESS);
	ck_assert_str_eq(major, type);
	ck_assert_str_eq(minor, subtype);
}

GROUP("strerror", NULL, NULL);

TEST(a_code_is_named_whatever_its_class)
{
	expect_names(0, "DAT_SUCCESS", "");
	expect_names(0x000d0000, "DAT_QUEUE_EMPTY", "");
	expect_names(0x800d0000, "DAT_QUEUE_EMPTY", "");
	expect_names(0x4005000c, "DAT_INVALID_HANDLE", "DAT_INVALID_HANDLE_EP");
	expect_names(0x800a0064, "DAT_PROVIDER_NOT_FOUND", "DAT_NAME_NOT_REGISTERED");
	expect_names(0xbfff0000, "DAT_NOT_IMPLEMENTED", "");
	expect_names(0x90000001, "DAT_EXTENSION_BASE", "");
}

TEST(every_type_and_subtype_has_a_name)
{
	for (DAT_RETURN type = 0; type <= DAT_COMM_NOT_SUPPORTED; type += DAT_ABORT) {
		for (DAT_RETURN subtype = 1; subtype <= DAT_THREAD_SAFETY_NOT_FOUND; subtype++) {
			ck_assert_uint_eq(dat_strerror(type | subtype, &major, &minor), 0);
			ck_assert(strncmp(major, "DAT_", 4) == 0 && strncmp(minor, "DAT_", 4) == 0);
		}
	}
}

TEST(an_undefined_code_is_refused_but_printable)
{
	ck_assert_uint_eq(dat_strerror(0x80180000, &major, &minor), DAT_INVALID_PARAMETER);
	ck_assert_str_eq(major, "unknown error");
	ck_assert_str_eq(minor, "");
	ck_assert_uint_eq(dat_strerror(0x80010068, &major, &minor), DAT_INVALID_PARAMETER);
	ck_assert_str_eq(major, "DAT_ABORT");
	ck_assert_str_eq(minor, "unknown subtype");
}

TEST(null_outputs_are_refused)
{
	ck_assert_uint_eq(dat_strerror(0, NULL, &minor), 0x80060026);
	ck_assert_uint_eq(dat_strerror(0, &major, NULL), 0x80060027);
}
