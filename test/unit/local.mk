# A suite is one file that defines unit_suite(). To add one, name it in
# UNIT_TESTS and give it an _LDADD with libunit.la.
if HAVE_CHECK
AM_CPPFLAGS += $(CHECK_CFLAGS)

check_LTLIBRARIES += libunit.la
libunit_la_SOURCES = test/unit/main.c test/unit/unit.h
libunit_la_LIBADD = $(CHECK_LIBS)

UNIT_TESTS = test/unit/host
test_unit_host_LDADD = libunit.la libutil.la

UNIT_TESTS += test/unit/log
test_unit_log_LDADD = libunit.la libutil.la
test_unit_log_LDFLAGS = -Wl,--wrap=syslog,--wrap=__syslog_chk

UNIT_TESTS += test/unit/setting
test_unit_setting_LDADD = libunit.la libutil.la

check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)
endif
