# Programs for the cases of test/lab/cases/{storm,network,soak}.sh.
check_PROGRAMS += test/storm/limits test/storm/soak test/storm/storm
CROWD_FILES = \
	test/storm/crowd.c test/storm/crowd.h \
	test/storm/rounds.c \
	test/storm/usage.c test/storm/usage.h
test_storm_limits_LDADD = $(TOOL_LIBS)
test_storm_soak_SOURCES = test/storm/soak.c $(CROWD_FILES)
test_storm_soak_LDADD = $(TOOL_LIBS)
test_storm_storm_SOURCES = test/storm/storm.c $(CROWD_FILES)
test_storm_storm_LDADD = $(TOOL_LIBS)

# The long form of every test that has one.
soak: test-programs
	SOAK=1 $(top_srcdir)/test/lab/run -b . -t faults -t storm -t network -t soak
	$(MAKE) $(AM_MAKEFLAGS) soak-simulation
	$(MAKE) $(AM_MAKEFLAGS) soak-fuzz
