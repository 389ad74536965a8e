bin_PROGRAMS += datinfo
dist_man_MANS += man/datinfo.1
dist_doc_DATA += docs/ci.md docs/states.md docs/troubleshooting.md

datinfo_SOURCES = \
	dapl/core/ep_state.c \
	test/datinfo/check.c \
	test/datinfo/conf.c \
	test/datinfo/datinfo.c test/datinfo/datinfo.h \
	test/datinfo/fault.c test/datinfo/fault.h \
	test/datinfo/list.c \
	test/datinfo/lookup.c \
	test/datinfo/output.c test/datinfo/output.h \
	test/datinfo/probe.c test/datinfo/probe.h \
	test/datinfo/record.c test/datinfo/record.h \
	test/datinfo/site.c test/datinfo/site.h \
	test/datinfo/steps.c test/datinfo/steps.h \
	test/datinfo/timeline.c \
	test/datinfo/trace.c
datinfo_CFLAGS = $(AM_CFLAGS) $(POPT_CFLAGS) $(JSON_CFLAGS)
datinfo_LDADD = $(TOOL_LIBS) libsurvey.la

check_PROGRAMS += test/datinfo/states
test_datinfo_states_SOURCES = test/datinfo/states.c dapl/core/ep_state.c
test_datinfo_states_CFLAGS = $(AM_CFLAGS)
TESTS += test/datinfo/states-test

update-states: test/datinfo/states$(EXEEXT)
	test/datinfo/states$(EXEEXT) >$(top_srcdir)/docs/states.md

check_PROGRAMS += test/datinfo/tracer
test_datinfo_tracer_LDADD = $(TOOL_LIBS)

# The -rpath makes libtool build a shared module, though it is never installed.
check_LTLIBRARIES += test/datinfo/faulty_provider.la
test_datinfo_faulty_provider_la_SOURCES = test/datinfo/faulty_provider.c
test_datinfo_faulty_provider_la_LDFLAGS = -module -avoid-version -rpath $(libdir)

EXTRA_DIST += test/datinfo/states-test test/datinfo/version-1.trace
