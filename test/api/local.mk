if HAVE_CHECK
# The runner and the fixtures, which test/host uses too.
noinst_LTLIBRARIES += libcases.la
libcases_la_CFLAGS = $(dattest_CFLAGS)
libcases_la_SOURCES = \
	test/api/case.h \
	test/api/fixture.h \
	test/api/fixture/adapter.c \
	test/api/fixture/connection.c \
	test/api/fixture/event.c \
	test/api/fixture/object.c \
	test/api/fixture/result.c \
	test/api/fixture/task.c \
	test/api/fixture/transfer.c \
	test/api/main.c \
	test/api/runner.c \
	test/api/runner.h

bin_PROGRAMS += dattest
dattest_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS) $(POPT_CFLAGS)
dattest_LDADD = libcases.la libdat2.la $(CHECK_LIBS) $(POPT_LIBS) -ldl
dattest_SOURCES = \
	test/api/argument.c \
	test/api/cno.c \
	test/api/confirm.c \
	test/api/connect.c \
	test/api/consumer.c \
	test/api/ep.c \
	test/api/evd.c \
	test/api/extension.c \
	test/api/fault.c \
	test/api/handle.c \
	test/api/ia.c \
	test/api/limit.c \
	test/api/listen.c \
	test/api/lmr.c \
	test/api/placed.c \
	test/api/private_data.c \
	test/api/process.c \
	test/api/registry.c \
	test/api/rmr.c \
	test/api/srq.c \
	test/api/state.c \
	test/api/transfer.c \
	test/api/waiting.c
endif

dist_man_MANS += man/dattest.1
dist_doc_DATA += docs/compatibility.md
