# Fuzz targets. As built here they replay inputs; test/release/builds/fuzz links them with libFuzzer.
FUZZ_MAIN = libfuzzreplay.la
FUZZ_LIBS = $(FUZZ_MAIN) libfuzz.la

check_LTLIBRARIES += libfuzz.la libfuzzreplay.la
libfuzz_la_SOURCES = test/fuzz/fuzz.c test/fuzz/fuzz.h
libfuzzreplay_la_SOURCES = test/fuzz/replay.c

FUZZ_TARGETS = test/fuzz/conf test/fuzz/frames test/fuzz/messages test/fuzz/plans \
	test/fuzz/shm test/fuzz/traces test/fuzz/hosts
check_PROGRAMS += $(FUZZ_TARGETS)
TESTS += $(FUZZ_TARGETS)

FUZZ_TARGETS += test/fuzz/baselines
test_fuzz_baselines_SOURCES = test/fuzz/baselines.c \
	tools/datperf/baseline.c tools/datperf/plan.c tools/datperf/settings.c
test_fuzz_baselines_CFLAGS = $(AM_CFLAGS) $(JSON_CFLAGS)
test_fuzz_baselines_LDADD = $(FUZZ_LIBS) $(TOOL_LIBS)

FUZZ_TARGETS += test/fuzz/answers
test_fuzz_answers_SOURCES = test/fuzz/answers.c tools/datinfo/output.c $(DATINFO_ANSWER_FILES)
test_fuzz_answers_CFLAGS = $(AM_CFLAGS) $(JSON_CFLAGS)
test_fuzz_answers_LDADD = $(FUZZ_LIBS) $(TOOL_LIBS)

test_fuzz_conf_LDADD = $(FUZZ_LIBS) libregistry.la

test_fuzz_frames_SOURCES = test/fuzz/frames.c test/fuzz/stack.c test/fuzz/stack.h
test_fuzz_frames_LDADD = libfakecore.la $(FUZZ_LIBS) libtcp.la libutil.la
test_fuzz_frames_LDFLAGS = -Wl,--wrap=socket,--wrap=bind,--wrap=connect,--wrap=listen \
	-Wl,--wrap=accept4,--wrap=setsockopt,--wrap=random_fill,--wrap=clock_now,--wrap=thread_start \
	-Wl,--wrap=pthread_join

test_fuzz_hosts_CFLAGS = $(AM_CFLAGS) $(JSON_CFLAGS)
test_fuzz_hosts_LDADD = $(FUZZ_LIBS) libdatcluster.la $(TOOL_LIBS)

test_fuzz_messages_LDADD = $(FUZZ_LIBS) libdapltest.la libdtest.la $(TOOL_LIBS)
test_fuzz_messages_LDFLAGS = -Wl,--wrap=recv,--wrap=report_failure

test_fuzz_plans_CFLAGS = $(AM_CFLAGS) $(XML_CFLAGS)
test_fuzz_plans_LDADD = $(FUZZ_LIBS) libdapltest.la $(TOOL_LIBS)
test_fuzz_plans_LDFLAGS = -Wl,--wrap=exit,--wrap=results_open

test_fuzz_shm_LDADD = libfakecore.la $(FUZZ_LIBS) libtcp.la libutil.la
test_fuzz_shm_LDFLAGS = -Wl,--wrap=random_fill,--wrap=clock_now,--wrap=thread_start

test_fuzz_traces_SOURCES = test/fuzz/traces.c dapl/core/ep_state.c \
	tools/datinfo/output.c tools/datinfo/record.c tools/datinfo/timeline.c tools/datinfo/trace.c
test_fuzz_traces_CFLAGS = $(AM_CFLAGS) $(JSON_CFLAGS)
test_fuzz_traces_LDADD = $(FUZZ_LIBS) $(TOOL_LIBS) libregistry.la

if HAVE_VERBS
FUZZ_TARGETS += test/fuzz/scm test/fuzz/ucm
test_fuzz_scm_LDADD = $(FUZZ_LIBS) libcm_scm.la libcm_port.la
test_fuzz_ucm_CFLAGS = $(libucmworld_la_CFLAGS)
test_fuzz_ucm_LDADD = $(FUZZ_LIBS) libucmworld.la
test_fuzz_ucm_LDFLAGS = $(UCM_WORLD_WRAPS)
endif

soak-fuzz: test-programs
	cd $(top_srcdir) && test/release/builds/fuzz '$(abs_builddir)/soak-fuzz.d' '$(abs_builddir)' 1800
