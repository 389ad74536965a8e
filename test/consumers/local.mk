# Programs that act as the middleware that uses uDAPL; test/lab/cases/consumers.sh runs them.
# Each source is built for DAT 1.2 and for DAT 2.0.
FOR_DAT1 = $(AM_CPPFLAGS) -DAPI_MAJOR=1
FOR_DAT2 = $(AM_CPPFLAGS) -DAPI_MAJOR=2

check_LTLIBRARIES += libjob.la
libjob_la_SOURCES = test/consumers/job.c test/consumers/job.h

CONSUMER_SOURCE_FILES = \
	test/consumers/main.c \
	test/consumers/mvapich.c \
	test/consumers/netpipe.c \
	test/consumers/openmpi.c \
	test/consumers/pscom.c \
	test/consumers/registry.c \
	test/consumers/scenarios.h \
	test/consumers/support.c \
	test/consumers/support.h \
	test/consumers/version.h

check_PROGRAMS += test/consumers/dat1 test/consumers/dat2
test_consumers_dat1_SOURCES = $(CONSUMER_SOURCE_FILES) \
	test/consumers/allocations.c \
	test/consumers/calls.c \
	test/consumers/pair.c \
	test/consumers/pair.h
test_consumers_dat1_CPPFLAGS = $(FOR_DAT1)
test_consumers_dat1_LDADD = libjob.la libtools.la libdat.la
test_consumers_dat2_SOURCES = $(CONSUMER_SOURCE_FILES)
test_consumers_dat2_CPPFLAGS = $(FOR_DAT2)
test_consumers_dat2_LDADD = libjob.la libtools.la libdat2.la

# The network module, built into the closed MPI and as plug-ins. The -rpath makes those shared.
check_LTLIBRARIES += libmodule1.la libmodule2.la test/consumers/plugin1.la test/consumers/plugin2.la
libmodule1_la_SOURCES = test/consumers/module.c test/consumers/module.h
libmodule1_la_CPPFLAGS = $(FOR_DAT1)
libmodule2_la_SOURCES = test/consumers/module.c
libmodule2_la_CPPFLAGS = $(FOR_DAT2)
test_consumers_plugin1_la_SOURCES = test/consumers/module.c
test_consumers_plugin1_la_CPPFLAGS = $(FOR_DAT1) -DLINKED
test_consumers_plugin1_la_LDFLAGS = -module -avoid-version -rpath $(libdir)
test_consumers_plugin1_la_LIBADD = libdat.la
test_consumers_plugin2_la_SOURCES = test/consumers/module.c
test_consumers_plugin2_la_CPPFLAGS = $(FOR_DAT2) -DLINKED
test_consumers_plugin2_la_LDFLAGS = -module -avoid-version -rpath $(libdir)
test_consumers_plugin2_la_LIBADD = libdat2.la

# The closed MPI links neither library; its two variants link both, in either order.
CLOSED_LIBS = libmodule1.la libmodule2.la libjob.la libtools.la -ldl
check_PROGRAMS += test/consumers/closed test/consumers/linked12 test/consumers/linked21
test_consumers_closed_LDFLAGS = -export-dynamic
test_consumers_closed_LDADD = $(CLOSED_LIBS)
test_consumers_linked12_SOURCES = test/consumers/closed.c
test_consumers_linked12_LDFLAGS = -export-dynamic -XCClinker -Wl,--no-as-needed
test_consumers_linked12_LDADD = $(CLOSED_LIBS) libdat.la libdat2.la
test_consumers_linked21_SOURCES = test/consumers/closed.c
test_consumers_linked21_LDFLAGS = -export-dynamic -XCClinker -Wl,--no-as-needed
test_consumers_linked21_LDADD = $(CLOSED_LIBS) libdat2.la libdat.la

if HAVE_CHECK
check_PROGRAMS += test/consumers/names
TESTS += test/consumers/names
test_consumers_names_LDADD = libunit.la libsurvey.la
endif
