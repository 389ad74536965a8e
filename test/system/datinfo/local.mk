check_PROGRAMS += test/system/datinfo/states
test_system_datinfo_states_SOURCES = test/system/datinfo/states.c dapl/core/ep_state.c
test_system_datinfo_states_CFLAGS = $(AM_CFLAGS)
TESTS += test/system/datinfo/states-test

update-states: test/system/datinfo/states$(EXEEXT)
	test/system/datinfo/states$(EXEEXT) >$(top_srcdir)/docs/states.md

check_PROGRAMS += test/system/datinfo/tracer
test_system_datinfo_tracer_LDADD = $(TOOL_LIBS)

# With -no-install it finds the libraries even when it is run as if set-user-ID.
check_PROGRAMS += test/system/datinfo/scene
test_system_datinfo_scene_LDADD = $(TOOL_LIBS)
test_system_datinfo_scene_LDFLAGS = -no-install

# The -rpath makes libtool build a shared module, though it is never installed.
check_LTLIBRARIES += test/system/datinfo/faulty_provider.la
test_system_datinfo_faulty_provider_la_SOURCES = test/system/datinfo/faulty_provider.c
test_system_datinfo_faulty_provider_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)

EXTRA_DIST += test/system/datinfo/states-test test/system/datinfo/version-1.trace \
	test/system/datinfo/sockets.py
