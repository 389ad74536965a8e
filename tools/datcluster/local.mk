noinst_LTLIBRARIES += libdatcluster.la
libdatcluster_la_SOURCES = \
	tools/datcluster/agents.h tools/datcluster/cluster.h \
	tools/datcluster/launch/children.c tools/datcluster/launch/children.h \
	tools/datcluster/hostfile.c \
	tools/datcluster/hostfold.c \
	tools/datcluster/hostlist.c tools/datcluster/hostlist.h \
	tools/datcluster/hostrange.h \
	tools/datcluster/launch/launch.c \
	tools/datcluster/launch/launched.c \
	tools/datcluster/launch/line.c tools/datcluster/launch/line.h \
	tools/datcluster/launch/links.c tools/datcluster/launch/links.h \
	tools/datcluster/launch/pmix.c
libdatcluster_la_CFLAGS = $(AM_CFLAGS) $(POPT_CFLAGS) $(JSON_CFLAGS)
libdatcluster_la_LIBADD = -lrt

# The summary and the reports.
libdatcluster_la_SOURCES += \
	tools/datcluster/report/digest.c tools/datcluster/report/digest.h \
	tools/datcluster/report/formats.h \
	tools/datcluster/report/grid.c tools/datcluster/report/grid.h \
	tools/datcluster/report/heatmap.c tools/datcluster/report/heatmap.h \
	tools/datcluster/report/heatmap_style.c \
	tools/datcluster/report/html.c tools/datcluster/report/html.h \
	tools/datcluster/report/map.h tools/datcluster/report/map_labels.c \
	tools/datcluster/report/output.c tools/datcluster/report/output.h \
	tools/datcluster/report/output_html.c tools/datcluster/report/output_json.c \
	tools/datcluster/report/output_junit.c tools/datcluster/report/output_summary.c

# The coordinator's part, which the tests also run on made-up clusters.
libdatcluster_la_SOURCES += \
	tools/datcluster/protocol.c tools/datcluster/protocol.h \
	tools/datcluster/survey/blame.c tools/datcluster/survey/blame.h \
	tools/datcluster/survey/census.c tools/datcluster/survey/census.h \
	tools/datcluster/survey/corruption.c tools/datcluster/survey/corruption.h \
	tools/datcluster/survey/findings.c tools/datcluster/survey/findings.h \
	tools/datcluster/survey/memory.c tools/datcluster/survey/memory.h \
	tools/datcluster/survey/orders.c tools/datcluster/survey/orders.h \
	tools/datcluster/survey/pairs.c tools/datcluster/survey/pairs.h \
	tools/datcluster/survey/retest.c tools/datcluster/survey/retest.h \
	tools/datcluster/survey/sift.c tools/datcluster/survey/sift.h \
	tools/datcluster/survey/speed.c tools/datcluster/survey/speed.h \
	tools/datcluster/survey/survey.c tools/datcluster/survey/survey.h \
	tools/datcluster/survey/suspects.c tools/datcluster/survey/suspects.h \
	tools/datcluster/survey/web.c tools/datcluster/survey/web.h

bin_PROGRAMS += datcluster
dist_man_MANS += man/datcluster.1
datcluster_SOURCES = \
	tools/datcluster/main.c \
	tools/datcluster/agent/agent.c tools/datcluster/agent/agent.h \
	tools/datcluster/agent/checkup.c tools/datcluster/agent/checkup.h \
	tools/datcluster/agent/child.c tools/datcluster/agent/child.h \
	tools/datcluster/agent/end.c tools/datcluster/agent/end.h \
	tools/datcluster/agent/losses.c tools/datcluster/agent/losses.h \
	tools/datcluster/agent/meeting.c tools/datcluster/agent/meeting.h \
	tools/datcluster/agent/port.c tools/datcluster/agent/port.h \
	tools/datcluster/agent/worker.c tools/datcluster/agent/worker.h
datcluster_CFLAGS = $(libdatcluster_la_CFLAGS)
datcluster_LDADD = libdatcluster.la $(MEASURE_LIBS)

if HAVE_PMIX
libdatcluster_la_SOURCES += tools/datcluster/launch/job.c tools/datcluster/launch/job.h
libdatcluster_la_CFLAGS += $(PMIX_CFLAGS)
libdatcluster_la_LIBADD += $(PMIX_LIBS)
endif
