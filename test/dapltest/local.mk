bin_PROGRAMS += dapltest
dist_man_MANS += man/dapltest.1
dist_doc_DATA += docs/matrix.md

plandir = $(pkgdatadir)/plans
dist_plan_DATA = test/dapltest/plans/full.json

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
	test/dapltest/matrix.c \
	test/dapltest/matrix_case.c test/dapltest/matrix_case.h \
	test/dapltest/matrix_completion.c test/dapltest/matrix_completion.h \
	test/dapltest/matrix_connection.c \
	test/dapltest/matrix_datagram.c \
	test/dapltest/matrix_junit.c \
	test/dapltest/matrix_message.c test/dapltest/matrix_message.h \
	test/dapltest/matrix_report.c test/dapltest/matrix_report.h \
	test/dapltest/matrix_session.c test/dapltest/matrix_session.h \
	test/dapltest/matrix_traffic.c test/dapltest/matrix_traffic.h \
	test/dapltest/matrix_transfer.c \
	test/dapltest/matrix_trial.c \
	test/dapltest/outputs.c test/dapltest/outputs.h \
	test/dapltest/performance.c \
	test/dapltest/plan.c test/dapltest/plan.h \
	test/dapltest/plan_json.c test/dapltest/plan_json.h \
	test/dapltest/protocol.c test/dapltest/protocol.h \
	test/dapltest/script.c test/dapltest/script.h \
	test/dapltest/server.c \
	test/dapltest/settings.c test/dapltest/settings.h \
	test/dapltest/tests.h \
	test/dapltest/transaction.c
libdapltest_la_CFLAGS = $(AM_CFLAGS) $(JSON_CFLAGS)
libdapltest_la_LIBADD = $(JSON_LIBS) -ldl

dapltest_SOURCES = test/dapltest/dapltest.c
dapltest_LDADD = libdapltest.la $(TOOL_LIBS)

check_PROGRAMS += test/dapltest/bad_client
test_dapltest_bad_client_LDADD = $(dapltest_LDADD)

check_LTLIBRARIES += test/dapltest/plant.la
test_dapltest_plant_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)
test_dapltest_plant_la_LIBADD = -ldl
