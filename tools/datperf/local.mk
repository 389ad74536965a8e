bin_PROGRAMS += datperf
dist_man_MANS += man/datperf.1

datperf_SOURCES = \
	tools/datperf/baseline.c tools/datperf/baseline.h \
	tools/datperf/chart.c \
	tools/datperf/client.c tools/datperf/client.h \
	tools/datperf/connection.c tools/datperf/connection.h \
	tools/datperf/csv.c \
	tools/datperf/datperf.c \
	tools/datperf/output.c tools/datperf/output.h \
	tools/datperf/plan.c tools/datperf/plan.h \
	tools/datperf/protocol.c tools/datperf/protocol.h \
	tools/datperf/server.c tools/datperf/server.h \
	tools/datperf/settings.c tools/datperf/settings.h \
	tools/datperf/table.c
datperf_CFLAGS = $(AM_CFLAGS) $(JSON_CFLAGS) $(XML_CFLAGS)
datperf_LDADD = $(MEASURE_LIBS)
