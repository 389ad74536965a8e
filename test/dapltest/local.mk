bin_PROGRAMS += dapltest
dist_man_MANS += man/dapltest.1

noinst_LTLIBRARIES += libdapltest.la
libdapltest_la_SOURCES = \
	test/dapltest/area.c test/dapltest/area.h \
	test/dapltest/client.c test/dapltest/client.h \
	test/dapltest/command.c test/dapltest/command.h \
	test/dapltest/control.c test/dapltest/control.h \
	test/dapltest/dapltest.h \
	test/dapltest/functional.c test/dapltest/functional.h \
	test/dapltest/functional_query.c \
	test/dapltest/limits.c \
	test/dapltest/link.c test/dapltest/link.h \
	test/dapltest/listeners.c test/dapltest/listeners.h \
	test/dapltest/performance.c \
	test/dapltest/protocol.c test/dapltest/protocol.h \
	test/dapltest/script.c test/dapltest/script.h \
	test/dapltest/server.c \
	test/dapltest/settings.c test/dapltest/settings.h \
	test/dapltest/tests.h \
	test/dapltest/text_file.c test/dapltest/text_file.h \
	test/dapltest/transaction.c

dapltest_SOURCES = test/dapltest/dapltest.c
dapltest_LDADD = libdapltest.la $(TOOL_LIBS)

check_PROGRAMS += test/dapltest/bad_client
test_dapltest_bad_client_LDADD = $(dapltest_LDADD)
