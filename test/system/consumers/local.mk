# Programs that act as the middleware that uses uDAPL; test/lab/cases/consumers.sh runs them.
# Each source is built for DAT 1.2 and for DAT 2.0.
FOR_DAT1 = $(AM_CPPFLAGS) -DAPI_MAJOR=1
FOR_DAT2 = $(AM_CPPFLAGS) -DAPI_MAJOR=2

check_LTLIBRARIES += libjob.la
libjob_la_SOURCES = test/system/consumers/job.c test/system/consumers/job.h

CONSUMER_SOURCE_FILES = \
	test/system/consumers/address.h \
	test/system/consumers/main.c \
	test/system/consumers/mvapich.c \
	test/system/consumers/netpipe.c \
	test/system/consumers/openmpi.c \
	test/system/consumers/pscom.c \
	test/system/consumers/registry.c \
	test/system/consumers/scenarios.h \
	test/system/consumers/support.c \
	test/system/consumers/support.h \
	test/system/consumers/version.h \
	tools/lib/client.c

check_PROGRAMS += test/system/consumers/dat1 test/system/consumers/dat2
test_system_consumers_dat1_SOURCES = $(CONSUMER_SOURCE_FILES) \
	test/system/consumers/allocations.c \
	test/system/consumers/calls.c \
	test/system/consumers/pair.c \
	test/system/consumers/pair.h
test_system_consumers_dat1_CPPFLAGS = $(FOR_DAT1)
test_system_consumers_dat1_LDADD = libjob.la libtools.la libdat.la
test_system_consumers_dat2_SOURCES = $(CONSUMER_SOURCE_FILES)
test_system_consumers_dat2_CPPFLAGS = $(FOR_DAT2)
test_system_consumers_dat2_LDADD = libjob.la libtools.la libdat2.la

# The network module, built into the closed MPI and as plug-ins. The -rpath makes those shared.
check_LTLIBRARIES += libmodule1.la libmodule2.la test/system/consumers/plugin1.la test/system/consumers/plugin2.la
libmodule1_la_SOURCES = test/system/consumers/module.c test/system/consumers/module.h
libmodule1_la_CPPFLAGS = $(FOR_DAT1)
libmodule2_la_SOURCES = test/system/consumers/module.c
libmodule2_la_CPPFLAGS = $(FOR_DAT2)
test_system_consumers_plugin1_la_SOURCES = test/system/consumers/module.c
test_system_consumers_plugin1_la_CPPFLAGS = $(FOR_DAT1) -DLINKED
test_system_consumers_plugin1_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)
test_system_consumers_plugin1_la_LIBADD = libdat.la
test_system_consumers_plugin2_la_SOURCES = test/system/consumers/module.c
test_system_consumers_plugin2_la_CPPFLAGS = $(FOR_DAT2) -DLINKED
test_system_consumers_plugin2_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)
test_system_consumers_plugin2_la_LIBADD = libdat2.la

# The closed MPI links neither library; its two variants link both, in either order.
CLOSED_LIBS = libmodule1.la libmodule2.la libjob.la libtools.la -ldl
check_PROGRAMS += test/system/consumers/closed test/system/consumers/linked12 test/system/consumers/linked21
test_system_consumers_closed_LDFLAGS = -export-dynamic
test_system_consumers_closed_LDADD = $(CLOSED_LIBS)
test_system_consumers_linked12_SOURCES = test/system/consumers/closed.c
test_system_consumers_linked12_LDFLAGS = -export-dynamic -XCClinker -Wl,--no-as-needed
test_system_consumers_linked12_LDADD = $(CLOSED_LIBS) libdat.la libdat2.la
test_system_consumers_linked21_SOURCES = test/system/consumers/closed.c
test_system_consumers_linked21_LDFLAGS = -export-dynamic -XCClinker -Wl,--no-as-needed
test_system_consumers_linked21_LDADD = $(CLOSED_LIBS) libdat2.la libdat.la
