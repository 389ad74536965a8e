# The library behind every tool. A tool adds $(TOOL_LIBS) to its LDADD.
noinst_LTLIBRARIES += libtools.la
libtools_la_SOURCES = \
	test/common/adapter.c test/common/adapter.h \
	test/common/address.c test/common/address.h \
	test/common/call.c test/common/call.h \
	test/common/channel.c test/common/channel.h \
	test/common/objects.c test/common/objects.h \
	test/common/options.c test/common/options.h \
	test/common/pattern.c test/common/pattern.h \
	test/common/report.c test/common/report.h \
	test/common/results.c test/common/results.h \
	test/common/self.c test/common/self.h \
	test/common/timing.c test/common/timing.h \
	test/common/wait.c test/common/wait.h
libtools_la_CFLAGS = $(AM_CFLAGS) $(POPT_CFLAGS) $(JSON_CFLAGS)
libtools_la_LIBADD = $(POPT_LIBS) $(JSON_LIBS) -lm

TOOL_LIBS = libtools.la libdat2.la
