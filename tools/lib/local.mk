# The library behind every tool. A tool adds $(TOOL_LIBS) to its LDADD.
noinst_LTLIBRARIES += libtools.la
libtools_la_SOURCES = \
	tools/lib/adapter.c tools/lib/adapter.h \
	tools/lib/address.c tools/lib/address.h \
	tools/lib/call.c tools/lib/call.h \
	tools/lib/channel.c tools/lib/channel.h \
	tools/lib/client.c tools/lib/client.h \
	tools/lib/datagram.c tools/lib/datagram.h \
	tools/lib/directory.c tools/lib/directory.h \
	tools/lib/ends.c tools/lib/ends.h \
	tools/lib/file_limit.c tools/lib/file_limit.h \
	tools/lib/held.c tools/lib/held.h \
	tools/lib/identity.c tools/lib/identity.h \
	tools/lib/junit.c tools/lib/junit.h \
	tools/lib/flow.h tools/lib/queue_pairs.c tools/lib/sockets.c \
	tools/lib/number.h \
	tools/lib/objects.c tools/lib/objects.h \
	tools/lib/options.c tools/lib/options.h \
	tools/lib/outfile.c tools/lib/outfile.h \
	tools/lib/path_probe.c tools/lib/path_probe.h \
	tools/lib/paths.c tools/lib/paths.h \
	tools/lib/pattern.c tools/lib/pattern.h \
	tools/lib/port_counters.c tools/lib/port_counters.h \
	tools/lib/progress.c tools/lib/progress.h \
	tools/lib/report.c tools/lib/report.h \
	tools/lib/results.c tools/lib/results.h \
	tools/lib/results_junit.c tools/lib/results_junit.h \
	tools/lib/self.c tools/lib/self.h \
	tools/lib/stall.c tools/lib/stall.h \
	tools/lib/text_file.c tools/lib/text_file.h \
	tools/lib/timing.c tools/lib/timing.h \
	tools/lib/unused.c tools/lib/unused.h \
	tools/lib/usage.h \
	tools/lib/wait.c tools/lib/wait.h \
	tools/lib/xml.c tools/lib/xml.h \
	util/libc.c util/route.c
libtools_la_CFLAGS = $(AM_CFLAGS) $(POPT_CFLAGS) $(JSON_CFLAGS) $(XML_CFLAGS)
libtools_la_LIBADD = libutf16.la $(POPT_LIBS) $(JSON_LIBS) $(XML_LIBS) -lm

TOOL_LIBS = libtools.la libdat2.la
