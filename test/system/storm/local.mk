# Programs for the cases of test/lab/cases/{storm,network,soak}.sh.
check_PROGRAMS += test/system/storm/limits test/system/storm/soak test/system/storm/storm
CROWD_FILES = \
	test/system/storm/crowd.c test/system/storm/crowd.h \
	test/system/storm/rounds.c \
	test/system/storm/usage.c test/system/storm/usage.h
test_system_storm_limits_LDADD = $(TOOL_LIBS)
test_system_storm_soak_SOURCES = test/system/storm/soak.c $(CROWD_FILES)
test_system_storm_soak_LDADD = $(TOOL_LIBS)
test_system_storm_storm_SOURCES = test/system/storm/storm.c $(CROWD_FILES)
test_system_storm_storm_LDADD = $(TOOL_LIBS)

# The long form of every test that has one.
soak: test-programs
	SOAK=1 $(top_srcdir)/test/lab/run -b . -t faults -t storm -t network -t profiles -t soak \
		-t datcluster
	$(MAKE) $(AM_MAKEFLAGS) soak-simulation $(SOAK_UCM)
	$(MAKE) $(AM_MAKEFLAGS) soak-fuzz
