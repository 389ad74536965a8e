# The library as a guest in someone else's process. hosttest is used as dattest is.
if HAVE_CHECK
check_PROGRAMS += test/host/hosttest
test_host_hosttest_LDADD = $(dattest_LDADD)
test_host_hosttest_SOURCES = \
	test/host/cancel.c \
	test/host/descriptors.c \
	test/host/fork.c \
	test/host/lengths.c \
	test/host/races.c \
	test/host/signals.c \
	test/host/threads.c \
	test/host/traffic.c \
	test/host/traffic.h
endif

check_PROGRAMS += test/host/reload
test_host_reload_LDADD = -ldl

check_PROGRAMS += test/host/planted
test_host_planted_LDADD = libdat2.la
