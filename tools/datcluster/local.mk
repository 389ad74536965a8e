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
