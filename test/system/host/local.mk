# The library as a guest in someone else's process. hosttest is used as dattest is.
if HAVE_CHECK
check_PROGRAMS += test/system/host/hosttest
test_system_host_hosttest_LDADD = $(dattest_LDADD)
test_system_host_hosttest_SOURCES = \
	test/system/host/cancel.c \
	test/system/host/descriptors.c \
	test/system/host/fork.c \
	test/system/host/lengths.c \
	test/system/host/races.c \
	test/system/host/signals.c \
	test/system/host/threads.c \
	test/system/host/traffic.c \
	test/system/host/traffic.h
endif

check_PROGRAMS += test/system/host/reload
test_system_host_reload_LDADD = -ldl

check_PROGRAMS += test/system/host/planted
test_system_host_planted_LDADD = libdat2.la
