if HAVE_CHECK
bin_PROGRAMS += dattest
dattest_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS) $(POPT_CFLAGS)
dattest_LDADD = libdat2.la $(CHECK_LIBS) $(POPT_LIBS) -ldl
dattest_SOURCES = \
	test/api/argument.c \
	test/api/case.h \
	test/api/cno.c \
	test/api/connect.c \
	test/api/consumer.c \
	test/api/ep.c \
	test/api/evd.c \
	test/api/extension.c \
	test/api/fault.c \
	test/api/fixture.h \
	test/api/fixture/adapter.c \
	test/api/fixture/connection.c \
	test/api/fixture/event.c \
	test/api/fixture/object.c \
	test/api/fixture/result.c \
	test/api/fixture/task.c \
	test/api/fixture/transfer.c \
	test/api/handle.c \
	test/api/ia.c \
	test/api/limit.c \
	test/api/listen.c \
	test/api/lmr.c \
	test/api/main.c \
	test/api/private_data.c \
	test/api/process.c \
	test/api/registry.c \
	test/api/rmr.c \
	test/api/runner.c \
	test/api/runner.h \
	test/api/srq.c \
	test/api/state.c \
	test/api/transfer.c
endif

dist_man_MANS += man/dattest.1
dist_doc_DATA += docs/compatibility.md
