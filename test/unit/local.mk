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

UNIT_TESTS += test/unit/mapping
test_unit_mapping_SOURCES = test/unit/mapping.c dapl/iwarp/mapping.c
test_unit_mapping_CPPFLAGS = $(AM_CPPFLAGS)
test_unit_mapping_LDADD = libunit.la
test_unit_mapping_LDFLAGS = -Wl,--wrap=madvise,--wrap=ioctl,--wrap=fopen

UNIT_TESTS += test/unit/setting
test_unit_setting_LDADD = libunit.la libutil.la

UNIT_TESTS += test/unit/conf
test_unit_conf_SOURCES = test/unit/conf.c dat/conf_file.c dat/conf_parse.c dat/entry.c
test_unit_conf_CPPFLAGS = $(AM_CPPFLAGS) -DSOURCE_FOLDER='"$(abs_top_srcdir)"'
test_unit_conf_LDADD = libunit.la libutil.la

UNIT_TESTS += test/unit/discover
test_unit_discover_SOURCES = test/unit/discover.c dat/discover.c dat/entry.c
test_unit_discover_CPPFLAGS = $(AM_CPPFLAGS)
test_unit_discover_LDADD = libunit.la libutil.la

UNIT_TESTS += test/unit/dispatch
test_unit_dispatch_SOURCES = test/unit/dispatch.c test/unit/dispatch_calls.h
test_unit_dispatch_LDADD = libunit.la libdat2.la

UNIT_TESTS += test/unit/strerror
test_unit_strerror_LDADD = libunit.la libdat2.la

# The -rpath makes libtool build a shared module, though it is never installed.
check_LTLIBRARIES += test/unit/mock_provider.la
test_unit_mock_provider_la_SOURCES = test/unit/mock_provider.c test/unit/mock_provider.h
test_unit_mock_provider_la_LDFLAGS = -module -avoid-version -rpath $(libdir)

UNIT_TESTS += test/unit/registry
test_unit_registry_SOURCES = test/unit/registry.c test/unit/loaded.h
test_unit_registry_CPPFLAGS = $(AM_CPPFLAGS) -DBUILD_FOLDER='"$(abs_top_builddir)"'
test_unit_registry_LDFLAGS = -export-dynamic
test_unit_registry_LDADD = libunit.la -ldl
EXTRA_test_unit_registry_DEPENDENCIES = libdat2.la test/unit/mock_provider.la

check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)
endif

check_PROGRAMS += test/unit/registry_probe
test_unit_registry_probe_LDADD = -ldl
