if HAVE_CHECK
# The runner and the fixtures, which test/system/host uses too.
noinst_LTLIBRARIES += libcases.la
libcases_la_CFLAGS = $(dattest_CFLAGS)
libcases_la_SOURCES = \
	tools/dattest/case.h \
	tools/dattest/datagram.h \
	tools/dattest/fixture.h \
	tools/dattest/fixture/adapter.c \
	tools/dattest/fixture/connection.c \
	tools/dattest/fixture/datagram.c \
	tools/dattest/fixture/event.c \
	tools/dattest/fixture/object.c \
	tools/dattest/fixture/result.c \
	tools/dattest/fixture/task.c \
	tools/dattest/fixture/transfer.c \
	tools/dattest/main.c \
	tools/dattest/runner.c \
	tools/dattest/runner.h \
	tools/dattest/settings.h

bin_PROGRAMS += dattest
dattest_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS) $(POPT_CFLAGS)
dattest_LDADD = libcases.la $(TOOL_LIBS) $(CHECK_LIBS) -ldl
dattest_SOURCES = \
	tools/dattest/argument.c \
	tools/dattest/cno.c \
	tools/dattest/confirm.c \
	tools/dattest/connect.c \
	tools/dattest/consumer.c \
	tools/dattest/datagram.c \
	tools/dattest/datagram_transfer.c \
	tools/dattest/ep.c \
	tools/dattest/evd.c \
	tools/dattest/extension.c \
	tools/dattest/fault.c \
	tools/dattest/flush.c \
	tools/dattest/handle.c \
	tools/dattest/ia.c \
	tools/dattest/limit.c \
	tools/dattest/listen.c \
	tools/dattest/lmr.c \
	tools/dattest/placed.c \
	tools/dattest/private_data.c \
	tools/dattest/process.c \
	tools/dattest/registry.c \
	tools/dattest/rmr.c \
	tools/dattest/small.c \
	tools/dattest/srq.c \
	tools/dattest/state.c \
	tools/dattest/transfer.c \
	tools/dattest/waiting.c
endif

dist_man_MANS += man/dattest.1
dist_doc_DATA += docs/compatibility.md
