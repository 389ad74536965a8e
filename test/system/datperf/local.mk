check_PROGRAMS += test/system/datperf/stray
test_system_datperf_stray_SOURCES = test/system/datperf/stray.c tools/datperf/protocol.c
test_system_datperf_stray_LDADD = $(MEASURE_LIBS)
