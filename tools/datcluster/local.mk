noinst_LTLIBRARIES += libdatcluster.la
libdatcluster_la_SOURCES = \
	tools/datcluster/agents.h \
	tools/datcluster/children.c tools/datcluster/children.h \
	tools/datcluster/hostfile.c \
	tools/datcluster/hostfold.c \
	tools/datcluster/hostlist.c tools/datcluster/hostlist.h \
	tools/datcluster/hostrange.h \
	tools/datcluster/launch.c \
	tools/datcluster/launched.c \
	tools/datcluster/line.c tools/datcluster/line.h \
	tools/datcluster/links.c tools/datcluster/links.h
libdatcluster_la_CFLAGS = $(AM_CFLAGS) $(POPT_CFLAGS) $(JSON_CFLAGS)
libdatcluster_la_LIBADD = -lrt

# The summary and the reports.
libdatcluster_la_SOURCES += \
	tools/datcluster/digest.c tools/datcluster/digest.h \
	tools/datcluster/formats.h \
	tools/datcluster/grid.c tools/datcluster/grid.h \
	tools/datcluster/heatmap.c tools/datcluster/heatmap.h \
	tools/datcluster/heatmap_style.c \
	tools/datcluster/html.c tools/datcluster/html.h \
	tools/datcluster/map.h tools/datcluster/map_labels.c \
	tools/datcluster/output.c tools/datcluster/output.h \
	tools/datcluster/output_html.c tools/datcluster/output_json.c \
	tools/datcluster/output_junit.c tools/datcluster/output_summary.c
libdatcluster_la_LIBADD += libjunit.la
