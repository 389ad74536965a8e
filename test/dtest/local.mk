noinst_LTLIBRARIES += libdtest.la
libdtest_la_SOURCES = \
	test/dtest/callers.c test/dtest/callers.h \
	test/dtest/card.c test/dtest/card.h \
	test/dtest/greeting.c test/dtest/greeting.h \
	test/dtest/link.c test/dtest/link.h \
	test/dtest/session.c test/dtest/session.h \
	test/dtest/side_channel.c test/dtest/side_channel.h

bin_PROGRAMS += dtest dtestcm dtestsrq dtestx
# compat-dapl's names for these end in 1: see man/local.mk.
compat_tools = dtest dapltest
dist_man_MANS += man/dtest.1 man/dtestcm.1 man/dtestsrq.1 man/dtestx.1
dist_doc_DATA += docs/results.md

dtest_SOURCES = test/dtest/dtest.c test/dtest/dtest.h \
	test/dtest/dtest_ping_pong.c test/dtest/dtest_transfers.c
dtest_LDADD = libdtest.la $(TOOL_LIBS)

dtestcm_SOURCES = test/dtest/dtestcm.c
dtestcm_LDADD = $(dtest_LDADD)

dtestsrq_SOURCES = test/dtest/dtestsrq.c test/dtest/dtestsrq.h test/dtest/dtestsrq_connections.c
dtestsrq_LDADD = $(dtest_LDADD)

dtestx_SOURCES = test/dtest/dtestx.c test/dtest/dtestx.h test/dtest/dtestx_datagrams.c
dtestx_LDADD = $(dtest_LDADD)
