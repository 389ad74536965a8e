# To add a suite, name it in UNIT_TESTS and give it an _LDADD with libunit.la.
if HAVE_CHECK
AM_CPPFLAGS += $(CHECK_CFLAGS)

check_LTLIBRARIES += libunit.la
libunit_la_SOURCES = test/unit/main.c test/unit/unit.h
libunit_la_LIBADD = $(CHECK_LIBS)

UNIT_TESTS = test/unit/util/host
test_unit_util_host_LDADD = libunit.la libutil.la

UNIT_TESTS += test/unit/util/descriptor
test_unit_util_descriptor_LDADD = libunit.la libutil.la

UNIT_TESTS += test/unit/util/log
test_unit_util_log_LDADD = libunit.la libutil.la
test_unit_util_log_LDFLAGS = -Wl,--wrap=syslog,--wrap=__syslog_chk

UNIT_TESTS += test/unit/tcp/mapping
test_unit_tcp_mapping_SOURCES = test/unit/tcp/mapping.c dapl/tcp/mapping.c util/maps.c
test_unit_tcp_mapping_CPPFLAGS = $(AM_CPPFLAGS)
test_unit_tcp_mapping_LDADD = libunit.la
test_unit_tcp_mapping_LDFLAGS = -Wl,--wrap=madvise,--wrap=ioctl,--wrap=fopen

UNIT_TESTS += test/unit/util/lock
test_unit_util_lock_SOURCES = test/unit/util/lock.c util/lock.c
test_unit_util_lock_CPPFLAGS = $(AM_CPPFLAGS) -DLOCK_ASSERTIONS
test_unit_util_lock_LDADD = libunit.la libutil.la

if HAVE_TOOLS
UNIT_TESTS += test/unit/tools/number
test_unit_tools_number_CFLAGS = $(AM_CFLAGS) $(JSON_CFLAGS)
test_unit_tools_number_LDADD = libunit.la $(JSON_LIBS)

UNIT_TESTS += test/unit/tools/histogram
test_unit_tools_histogram_LDADD = libunit.la libmeasure.la -lm

UNIT_TESTS += test/unit/tools/hostlist
test_unit_tools_hostlist_LDADD = libunit.la libdatcluster.la $(TOOL_LIBS)

UNIT_TESTS += test/unit/tools/output
test_unit_tools_output_SOURCES = test/unit/tools/output.c \
	test/unit/tools/made_up.c test/unit/tools/made_up.h
test_unit_tools_output_CFLAGS = $(AM_CFLAGS) $(JSON_CFLAGS) $(XML_CFLAGS)
test_unit_tools_output_LDADD = libunit.la libdatcluster.la $(TOOL_LIBS) -ldl

UNIT_TESTS += test/unit/tools/launch
test_unit_tools_launch_CPPFLAGS = $(AM_CPPFLAGS) $(JSON_CFLAGS) -DBUILD_FOLDER='"$(abs_top_builddir)"'
test_unit_tools_launch_LDADD = libunit.la libdatcluster.la $(TOOL_LIBS)

# Without libdat2 it needs no wrapper script, and so starts quickly.
check_PROGRAMS += test/unit/tools/echo_agent
test_unit_tools_echo_agent_CPPFLAGS = $(AM_CPPFLAGS) $(JSON_CFLAGS)
test_unit_tools_echo_agent_LDADD = libdatcluster.la libtools.la
endif

UNIT_TESTS += test/unit/util/loop
test_unit_util_loop_LDADD = libunit.la libutil.la

UNIT_TESTS += test/unit/util/setting
test_unit_util_setting_LDADD = libunit.la libutil.la

UNIT_TESTS += test/unit/dat/conf
test_unit_dat_conf_SOURCES = test/unit/dat/conf.c dat/conf_file.c dat/conf_parse.c dat/entry.c
test_unit_dat_conf_CPPFLAGS = $(AM_CPPFLAGS) -DSOURCE_FOLDER='"$(abs_top_srcdir)"'
test_unit_dat_conf_LDADD = libunit.la libutil.la

UNIT_TESTS += test/unit/dat/discover
test_unit_dat_discover_SOURCES = test/unit/dat/discover.c dat/discover.c dat/entry.c
test_unit_dat_discover_CPPFLAGS = $(AM_CPPFLAGS)
test_unit_dat_discover_LDADD = libunit.la libutil.la

UNIT_TESTS += test/unit/dat/dispatch
test_unit_dat_dispatch_SOURCES = test/unit/dat/dispatch.c test/unit/dat/dispatch_calls.h
test_unit_dat_dispatch_LDADD = libunit.la libdat2.la

UNIT_TESTS += test/unit/dat/names
test_unit_dat_names_LDADD = libunit.la libregistry.la

UNIT_TESTS += test/unit/dat/strerror
test_unit_dat_strerror_LDADD = libunit.la libdat2.la

# The -rpath makes libtool build a shared module, though it is never installed.
check_LTLIBRARIES += test/unit/dat/mock_provider.la
test_unit_dat_mock_provider_la_SOURCES = test/unit/dat/mock_provider.c test/unit/dat/mock_provider.h
test_unit_dat_mock_provider_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)

UNIT_TESTS += test/unit/dat/registry
test_unit_dat_registry_SOURCES = \
	test/unit/dat/environment.c \
	test/unit/dat/loaded.h \
	test/unit/dat/registry.c \
	test/unit/dat/rig.c \
	test/unit/dat/rig.h \
	test/unit/dat/walk.c
test_unit_dat_registry_CPPFLAGS = $(AM_CPPFLAGS) -DBUILD_FOLDER='"$(abs_top_builddir)"'
test_unit_dat_registry_LDFLAGS = -export-dynamic
test_unit_dat_registry_LDADD = libunit.la -ldl
EXTRA_test_unit_dat_registry_DEPENDENCIES = libdat2.la test/unit/dat/mock_provider.la

check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)
endif

# The fuzzer of frames uses this too, so it does without check.
check_LTLIBRARIES += libfakecore.la
libfakecore_la_SOURCES = test/require.h test/unit/fake_core.c test/unit/fake_core.h

check_PROGRAMS += test/unit/dat/registry_probe
test_unit_dat_registry_probe_LDADD = -ldl
